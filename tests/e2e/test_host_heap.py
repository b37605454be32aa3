"""--host-heap and --min-size, against the workload's own counts and heaptrack's."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import build
from harness.child import poll
from harness.host import (
    ALLOCATORS,
    QUIET,
    heap_job,
    require_program,
    view,
    written,
)
from harness.job import Job
from harness.results import assert_calls

FIGURES = ("allocations", "frees", "failed", "live_bytes")
THROWS = 10


def stop(tracer):
    tracer.child.signal(signal.SIGINT)
    return written(tracer)


def assert_book_equals(book, counts):
    assert counts["allocations"], "the workload did nothing"
    assert {key: book[key] for key in FIGURES} == {key: counts[key] for key in FIGURES}
    assert book["unmatched_frees"] == book["inconsistencies"] == 0


def kept_blocks(lab, results, pid):
    blocks = view(lab, results, "persistent", "blocks", "--pid", pid)
    return sorted([block["function"], block["size"]] for block in blocks)


def kept_by(job, allocator):
    """The C++ runtime's operator calls malloc. The other allocators have their own."""
    seen_as = {"operator new": "malloc"} if allocator == "glibc" else {}
    return sorted([seen_as.get(name, name), size] for name, size in job.counts["kept"])


def test_each_call_is_counted_once(lab):
    job = heap_job(lab)
    tracer = lab.attach(job, flags=("--host-heap", *QUIET))
    job.do("forms", "operators")
    results = stop(tracer)

    results.assert_nothing_lost()
    assert_book_equals(*results.books(job.pid, "heap"), job.counts)
    assert kept_blocks(lab, results, job.pid) == kept_by(job, "glibc")
    assert_calls(results.site_holding(6000), "call_each_form", "serve", "main")


@pytest.fixture(scope="module", params=[0, 4096], ids=["all", "min-size"])
def on_each_allocator(request, shared_lab):
    jobs = {name: heap_job(shared_lab, name) for name in ALLOCATORS}
    for job in jobs.values():
        job.do("churn 10", "throw 1", f"minimum {request.param}")
    tracer = shared_lab.attach(*jobs.values(), flags=("--min-size", request.param, *QUIET))
    for job in jobs.values():
        job.do("forms", "operators", "churn 1000")
        assert job.do(f"throw {THROWS}") == THROWS
        job.do("operators")
    return stop(tracer), jobs, request.param


@pytest.mark.host_only
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_threads_handlers_and_exceptions_leave_exact_counts(
    shared_lab, on_each_allocator, allocator
):
    results, jobs, _ = on_each_allocator
    job = jobs[allocator]
    (book,) = results.books(job.pid, "heap")

    results.assert_nothing_lost()
    # An operator that throws is seen to fail only if it has asked malloc.
    assert book["failed"] - job.counts["failed"] in ((THROWS,) if allocator == "glibc" else (0,))
    assert_book_equals(book, dict(job.counts, failed=book["failed"]))
    assert kept_blocks(shared_lab, results, job.pid) == kept_by(job, allocator)


@pytest.mark.host_only
def test_the_report_states_the_minimum(on_each_allocator):
    results, _, minimum = on_each_allocator
    report = results.child.stdout
    report.expect("Recorded")
    poll(lambda: "Next" in report.text or not results.child.is_running(), "the report")

    assert ("4.0 KiB" in report.text) == bool(minimum)


@pytest.mark.host_only
@pytest.mark.parametrize("flags", [(), ("--min-size", "1M", "--no-return-probes")], ids=str)
def test_only_the_jobs_anonymous_pages_are_blocks(lab, flags):
    job = heap_job(lab)
    tracer = lab.attach(job, flags=("--host-heap", *flags, *QUIET))
    job.do("mappings")
    results = stop(tracer)

    results.assert_nothing_lost()
    assert kept_blocks(lab, results, job.pid) == sorted(job.counts["kept"])
    assert results.books(job.pid, "heap")[0]["unmatched_frees"] == 0


@pytest.mark.host_only
def test_a_forked_child_and_a_new_program_have_books_of_their_own(lab):
    tracer, job = lab.launch("heap_job", ("--host-heap", *QUIET), libraries=None)
    parent = job.pid
    job.do("fork")
    child = job.counts["pid"]
    tracer.until_captured(lambda summary: any(gap["pid"] == child for gap in summary["gaps"]))
    job.do("forms")
    child_counts = job.counts
    assert job.do("exit 7") == 7 << 8
    job.do("exec", "lose 7777")
    job.exit()
    results = written(tracer)

    results.assert_nothing_lost()
    assert_book_equals(*results.books(child, "heap"), child_counts)
    assert results.site_holding(7777)["pid"] == parent
    assert {p["command"] for p in results.summary["processes"]} == {"heap_job"}
    assert [gap["pid"] for gap in results.summary["gaps"]] == [child]


def heaptrack_allocations(lab, program):
    tracker = lab.start(require_program("heaptrack"), "-o", lab.path / "heaptrack", program)
    tracker.wait()
    printer = lab.start("heaptrack_print", *lab.path.glob("heaptrack.*"))
    return int(re.search(r"calls to allocation functions: (\d+)", printer.stdout.whole()).group(1))


@pytest.mark.host_only
def test_a_launched_program_is_traced_from_its_first_allocation_as_by_heaptrack(lab):
    program = lab.workload("lost_cpp")
    results = written(lab.tracer("--host-heap", *QUIET, "--", program))
    (book,) = results.summary["books"]

    results.assert_nothing_lost()
    assert results.summary["gaps"] == []
    assert book["unmatched_frees"] == 0
    assert book["allocations"] == heaptrack_allocations(lab, program)


def patched_bytes_of_libc(pid):
    """A probe is a breakpoint in a process's own copy of the code."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    *numbers, path = re.search(r"(\w+)-(\w+) r-xp (\w+) .* (/.*/libc\.so\.6)", maps).groups()
    start, end, offset = (int(number, 16) for number in numbers)
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        memory.seek(start)
        loaded = memory.read(end - start)
    stored = Path(path).read_bytes()[offset:]
    return sum(a != b for a, b in zip(loaded, stored))


@pytest.mark.host_only
def test_a_leak_in_an_extension_has_both_stacks_and_no_bystander_is_probed(lab):
    lab.workload("leaky.so")
    script = shutil.copy(build.TESTS / "workloads/heap/leaky_user.py", lab.path / "bin/train.py")
    job, older = (Job(lab.start("/usr/bin/python3", script)) for _ in range(2))
    tracer = lab.tracer("-p", job.pid, "--reachability", *QUIET).until_tracing()
    newer = Job(lab.start("/usr/bin/python3", script))

    assert patched_bytes_of_libc(job.pid) > 0
    for bystander in (older, newer, tracer.child):
        assert patched_bytes_of_libc(bystander.pid) == 0
    for process in (job, older, newer):
        process.do("50 10000")
    results = stop(tracer)
    leak, kept = results.site_holding(50 * 10000), results.site_holding(50 * 11001)

    results.assert_nothing_lost()
    assert [process["pid"] for process in results.summary["processes"]] == [job.pid]
    assert_calls(leak, "checksum")
    assert [frame["function"] for frame in leak["python"]] == ["load_batch", "main", "<module>"]
    # The last block's address can linger in the interpreter's own memory.
    assert leak["unreachable_blocks"] in (49, 50)
    assert kept["unreachable_blocks"] == 0


@pytest.mark.host_only
def test_a_minimum_that_is_no_size_is_refused(unprivileged_lab):
    refusal = unprivileged_lab.run_program("--min-size", "large", "--", "true")

    assert refusal.wait() == 2
    assert "a size, such as" in refusal.stderr.whole()
