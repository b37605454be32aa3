"""--host-heap and --min-size, against the workload's own counts."""

import re
import shutil
from pathlib import Path

import pytest
from harness import build
from harness.host import (
    QUIET,
    heap_job,
    stop,
    view,
    written,
)
from harness.job import Job
from harness.results import assert_calls

FIGURES = ("allocations", "frees", "failed", "live_bytes")
THROWS = 10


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
    job.do("forms", "calloc", "operators")
    results = stop(tracer)

    results.assert_nothing_lost()
    assert_book_equals(*results.books(job.pid, "heap"), job.counts)
    assert kept_blocks(lab, results, job.pid) == kept_by(job, "glibc")
    assert_calls(results.site_holding(9001), "call_each_form", "serve", "main")


@pytest.mark.host_only
def test_a_command_that_lists_a_folder_has_no_steps(lab):
    folder = lab.folder("listed")
    for number in range(12):
        (folder / f"file{number}").touch()
    summary = lab.tracer("--host-heap", *QUIET, "--", "ls", folder).finish().summary

    assert summary["books"][0]["allocations"] > 12
    assert summary["steps"] == {"source": "none", "count": 0}


def warm_up(job):
    """The C and C++ runtimes allocate for new threads, and for a first exception."""
    job.do("churn 10", "throw 1")


def use_everything(job):
    job.do("forms", "operators", "churn 1000")
    assert job.do(f"throw {THROWS}") == THROWS
    job.do("operators")


def assert_everything_counted(lab, results, job, allocator):
    (book,) = results.books(job.pid, "heap")
    # An operator that throws is seen to fail only if it has asked malloc.
    failed = job.counts["failed"] + THROWS * (allocator == "glibc")

    # The churn runs flat out. On a busy machine it can cost stacks, and must never cost events.
    assert results.summary["complete"] is True and results.summary["lost"]["events"] == 0
    assert_book_equals(book, dict(job.counts, failed=failed))
    assert kept_blocks(lab, results, job.pid) == kept_by(job, allocator)


@pytest.mark.host_only
@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
def test_a_preloaded_allocator_is_traced_with_its_own_operators(lab, allocator):
    job = heap_job(lab, allocator)
    warm_up(job)
    tracer = lab.attach(job, flags=("--host-heap", *QUIET))
    job.do("calloc")
    use_everything(job)

    assert_everything_counted(lab, stop(tracer), job, allocator)


@pytest.mark.host_only
def test_blocks_below_the_minimum_are_left_out_with_their_frees(lab):
    job = heap_job(lab)
    warm_up(job)
    job.do("minimum 4096")
    tracer = lab.attach(job, flags=("--min-size", "4K", *QUIET))
    use_everything(job)

    assert_everything_counted(lab, stop(tracer), job, "glibc")
    tracer.child.stdout.expect("Heap blocks under 4.0 KiB")


@pytest.mark.host_only
def test_without_return_probes_calloc_is_counted_or_the_capture_is_incomplete(lab):
    job = heap_job(lab)
    warm_up(job)
    tracer = lab.attach(job, flags=("--host-heap", "--no-return-probes", *QUIET))
    use_everything(job)
    without_calloc = job.counts
    job.do("calloc")
    results = stop(tracer)
    (book,) = results.books(job.pid, "heap")
    left_out = any("calloc" in notice for notice in results.summary["notices"])

    assert results.summary["complete"] is not left_out
    counts = without_calloc if left_out else job.counts
    assert (book["allocations"], book["live_bytes"]) == (
        counts["allocations"],
        counts["live_bytes"],
    )


@pytest.mark.host_only
def test_a_forked_child_and_a_new_program_have_books_of_their_own(lab):
    tracer, job = lab.launch("heap_job", ("--host-heap", *QUIET), libraries=None)
    parent = job.pid
    job.do("fork")
    child = job.counts["pid"]
    tracer.until_captured(lambda summary: any(gap["pid"] == child for gap in summary["gaps"]))
    job.do("mappings")
    mappings = sorted(job.counts["kept"])
    assert job.do("exit 7") == 7 << 8
    job.do("exec", "lose 7777")
    job.exit()
    results = written(tracer)

    results.assert_nothing_lost()
    assert kept_blocks(lab, results, child) == mappings
    assert results.books(child, "heap")[0]["unmatched_frees"] == 0
    assert results.site_holding(7777)["pid"] == parent
    assert {p["command"] for p in results.summary["processes"]} == {"heap_job"}
    assert [gap["pid"] for gap in results.summary["gaps"]] == [child]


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
    # A stale word in the interpreter's memory makes a block count as reachable.
    assert 45 <= leak["unreachable_blocks"] <= 50
    assert kept["unreachable_blocks"] == 0


@pytest.mark.host_only
def test_a_minimum_that_is_no_size_is_refused(unprivileged_lab):
    refusal = unprivileged_lab.run_program("--min-size", "large", "--", "true")

    assert refusal.wait() == 2
    assert "a size, such as" in refusal.stderr.whole()
