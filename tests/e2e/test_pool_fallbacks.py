"""What becomes of torch_npu's pool when its report function is missing, silent or mistaken."""

import json
import subprocess

import pytest

from harness import build
from harness.pools import assert_pools_equal, notices_about, own_pool, pool_job, route_of
from harness.results import assert_calls

pytestmark = pytest.mark.host_only

ALLOCATOR = "allocator pointer"
REPORT = "reportMemoryDataToNpuProfiler"


def address_of(variant, name):
    """As nm prints it for the library before it was stripped."""
    command = ["nm", "--defined-only", build.BUILD / f"obj/torch_npu/{variant}.so"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    (address,) = [line.split()[0] for line in lines if name in line and "." not in line]
    return address


def until_route(tracer, job, route):
    tracer.until_captured(
        lambda summary: route_of(summary, job) == route,
        nudge=lambda: job.do(f"free {job.do('tensor 64')}"),
    )


def check_allocator_route(tracer, job, reason):
    until_route(tracer, job, ALLOCATOR)
    job.do("churn 100 1", "weight 70001 3", "tensor 0")
    for _ in range(8):  # more than the calls that can be open at once
        assert job.do(f"tensor {1 << 40}") == -1
    job.do("activation 333")
    results = tracer.stop()

    (book,) = results.books(job.pid, "pta")
    assert book["live_bytes"] == own_pool(job)["requested_bytes"] == 3 * 70001 + 333
    assert book["inconsistencies"] == 0
    assert_calls(results.site_holding(3 * 70001), "make_weight", "main")
    assert [oom["layer"] for oom in results.summary["ooms"]] == ["pta"] * job.counts["ooms"]
    assert results.summary["lost"] == {"events": 0, "stacks": 0}
    assert results.summary["complete"] is False
    (notice,) = notices_about(results.summary, job)
    assert "through its allocator" in notice and reason in notice
    assert "through its allocator" in " ".join(results.child.stdout.whole().split())


def test_an_lto_build_takes_the_allocator_and_says_so(lab):
    job = pool_job(lab, "lto")
    check_allocator_route(lab.attach(job), job, "inlined")


def test_a_report_function_that_is_never_called_is_given_up(lab):
    job = pool_job(lab, "lto")
    tracer = lab.attach(job, flags=("--torch-npu-offset", address_of("lto", REPORT)))
    check_allocator_route(tracer, job, "is not called")


def test_another_function_is_not_believed(lab):
    job = pool_job(lab)
    tracer = lab.attach(job, flags=("--torch-npu-offset", address_of("gcc-new", "count_alloc")))
    check_allocator_route(tracer, job, "gets no records")


def test_an_offset_inside_a_function_gets_no_probe(lab):
    job = pool_job(lab)
    inside = int(address_of("gcc-new", REPORT), 16) + 1
    tracer = lab.attach(job, flags=("--torch-npu-offset", hex(inside)))
    check_allocator_route(tracer, job, "not the start of a function")


def test_the_right_offset_is_used(lab):
    job = pool_job(lab)
    tracer = lab.attach(job, flags=("--torch-npu-offset", address_of("gcc-new", REPORT)))
    job.do("churn 50 1", "tensor 100")
    results = tracer.stop()

    assert route_of(results.summary, job) == "report function, by the given offset"
    assert_pools_equal(results, job)


def test_records_that_leave_out_frees_are_given_up(lab):
    job = pool_job(lab)
    tracer = lab.attach(job)
    job.do("mute-frees", "churn 100 1")
    until_route(tracer, job, ALLOCATOR)
    summary = tracer.stop().summary

    assert summary["complete"] is False
    first, second = notices_about(summary, job)
    assert "changed without a record" in first and "kept disagreeing" in second


def test_with_no_route_only_segments_are_shown(lab):
    job = pool_job(lab, "lto")
    job.do("foreign-allocator")
    tracer = lab.attach(job)
    until_route(tracer, job, "segments only")
    job.do("tensor 4096")
    results = tracer.stop()

    assert results.books(job.pid, "pta") == []
    results.assert_books_equal(job.counts)
    (notice,) = notices_about(results.summary, job)
    assert "tensors" in notice and "outside the library" in notice


def test_doctor_shows_each_route(lab):
    jobs = {name: pool_job(lab, name) for name in ("clang-old", "debug", "lto")}
    pids = ",".join(str(job.pid) for job in jobs.values())
    diagnosis = json.loads(lab.run_program("doctor", "--json", "-p", pids).stdout.whole())

    def check_of(name):
        (check,) = [c for c in diagnosis["checks"] if f"/{name}" in c["detail"]]
        return check["result"], check["detail"]

    result, detail = check_of("clang-old")
    address = int(address_of("clang-old", REPORT), 16)
    assert result == "ok" and detail.endswith(f"by anchor text, at {address:#x}")
    assert "by debug file" in check_of("debug")[1]
    result, detail = check_of("lto")
    assert result == "warning" and ALLOCATOR in detail
    rows = [row for library in diagnosis["libraries"] for row in library["rows"]]
    assert [row["route"] for row in rows if row["found_in"] == "vtable"] == ["exits"]


@pytest.mark.parametrize("text", ["0", "-10", "main", "12 ", ""])
def test_an_offset_must_be_hexadecimal(unprivileged_lab, text):
    child = unprivileged_lab.run_program("--torch-npu-offset", text, "--", "true")

    assert child.wait() == 2 and "hexadecimal" in child.stderr.whole()
