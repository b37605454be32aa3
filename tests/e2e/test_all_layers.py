"""One job with every layer and option at once, against its own counts."""

from types import SimpleNamespace

import pytest

from harness.host import stop
from harness.inputs import books, export, report
from harness.job import Job
from harness.pools import COUNTS, assert_pools_equal, own_pool, pool_job, pool_libraries
from harness.results import assert_calls

pytestmark = pytest.mark.host_only

MIB = 1 << 20
DRIVER_IDS = [4, 6]
LAUNCHES = 7
HOST_BLOCK = 123457
FIGURES = ("pid", "device", "layer", "failed", "reserved_bytes", "awaiting_bytes", *COUNTS)


def work(job):
    for device in (0, 1):
        job.do(f"device {device}", f"churn 60 {device}", f"weight {3 * MIB} 2", "workspace 100")
    assert job.do(f"launch {LAUNCHES}") == LAUNCHES
    job.do("empty-cache", f"capacity {400 * MIB}", f"tensor {500 * MIB}", f"host {HOST_BLOCK}")
    job.do(f"rethrow {600 * MIB}", "activation 7000")
    waiting = job.do("tensor 5000")
    job.do(f"record-stream {waiting} 9", f"free {waiting}")


@pytest.fixture(scope="module")
def recorded(shared_lab):
    jobs = {
        expandable: pool_job(
            shared_lab,
            ASCEND_RT_VISIBLE_DEVICES="4,6",
            PYTORCH_NPU_ALLOC_CONF=f"expandable_segments:{expandable}",
        )
        for expandable in (False, True)
    }
    tracer = shared_lab.attach(*jobs.values(), flags=("--host-heap", "--api"))
    for job in jobs.values():
        work(job)
    return stop(tracer), jobs


@pytest.mark.parametrize("expandable", [False, True])
def test_each_layer_has_the_jobs_own_figures(recorded, expandable):
    results, jobs = recorded
    job = jobs[expandable]

    results.assert_nothing_lost()
    assert results.summary["notices"] == []
    assert_pools_equal(results, job, DRIVER_IDS)
    results.assert_books_equal(job.counts)
    assert_calls(results.site_holding(HOST_BLOCK, job.pid), "keep_on_host", "main")
    assert results.books(job.pid, "heap")[0]["inconsistencies"] == 0
    ooms = [oom for oom in results.summary["ooms"] if oom["pid"] == job.pid]
    assert [(oom["layer"], oom["device"]) for oom in ooms] == [("pta", 6)] * job.counts["ooms"]


def test_the_csv_and_the_trace_have_them_in_the_vendors_spelling(recorded):
    results, jobs = recorded
    counters = [event for event in results.trace("npu6") if event["ph"] == "C"]

    assert len(results.events("KERNEL_LAUNCH")) == LAUNCHES * len(jobs)
    for job in jobs.values():
        pool = own_pool(job, device=1)
        whose = (str(job.pid), "6")
        rows = [(row["Process Id"], row["Device Id"]) for row in results.events("MALLOC", "PTA")]
        last = {each["name"]: each["args"]["size"] for each in counters if each["pid"] == job.pid}

        assert rows.count(whose) == pool["allocations"]
        assert last["torch allocated memory"] == pool["allocated"]
        assert last["torch reserved memory"] == pool["reserved"]


@pytest.mark.parametrize("kind", ["csv", "db"])
def test_the_exports_read_back_to_the_same_books(shared_lab, recorded, kind):
    results, _ = recorded
    summary = report(shared_lab, *export(shared_lab, kind, results.folder))

    assert books(summary, *FIGURES) == books(results.summary, *FIGURES)
    assert len(summary["ooms"]) == len(results.summary["ooms"])


def test_a_forked_worker_has_a_pool_of_its_own(lab):
    tracer = lab.tracer("--", lab.workload("pool"), libraries=pool_libraries(lab))
    job = Job(tracer.child)
    job.do("fork", "churn 50 1", "weight 1000 3")
    worker = SimpleNamespace(pid=job.counts["pid"], counts=job.counts)
    job.do("exit 0", "tensor 100")
    job.exit()
    results = tracer.finish()

    assert worker.pid != job.pid
    assert_pools_equal(results, worker)
    assert_pools_equal(results, job)
