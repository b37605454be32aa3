"""Steps of C jobs that link to no mstx library."""

import pytest

from harness.job import Job
from harness.steps import allocated_by_step, ranges_of, report_json

REQUESTS_PER_BATCH = 4


def record(lab, name, *arguments, way="launched", flags=()):
    command = (lab.workload(name), *arguments)
    if way == "launched":
        tracer = lab.tracer(*flags, "--", *command, libraries=lab.libraries)
        tracer.child.type("\n")
    else:
        job = Job(lab.start(*command, libraries=lab.libraries))
        tracer = lab.tracer("-p", job.pid, *flags).until_tracing()
        job.child.type("\n")
    return tracer.finish()


WAYS = ["launched", pytest.param("attached", marks=pytest.mark.host_only)]


@pytest.mark.parametrize("way", WAYS)
def test_the_headers_local_functions_are_probed_in_every_source_file(lab, way):
    sizes = [4096, 1024, 2048]
    results = record(lab, "inline_marks", *sizes, way=way)

    assert ranges_of(results) == ["step start", "forward"] * len(sizes)
    assert [row["Name"] for row in results.events("MSTX", "Mark")] == ["in forward"] * len(sizes)
    assert results.summary["steps"] == {"source": "mstx", "count": len(sizes)}
    assert allocated_by_step(results.summary) == dict(enumerate(sizes, 1))


@pytest.mark.host_only
@pytest.mark.parametrize("way", WAYS)
def test_400_unmarked_iterations_are_400_steps(lab, way):
    results = record(lab, "unmarked", "serve", 400, way=way)

    assert results.summary["steps"] == {"source": "inferred", "count": pytest.approx(400, abs=2)}
    assert report_json(lab, results)["steps"] == results.summary["steps"]


@pytest.mark.host_only
def test_a_job_that_allocates_at_random_has_no_steps(lab):
    results = record(lab, "unmarked", "random", 3000)

    assert results.summary["books"][0]["allocations"] == 3000
    assert results.summary["steps"]["source"] == "none"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("symbol", ["libruntime.so:rtKernelLaunch", "unmarked:begin_batch"])
def test_a_symbol_can_give_the_steps(lab, way, symbol):
    """The first is one that is probed anyway, and the second is local to the program."""
    flags = ("--step-on", f"symbol:{symbol}")
    results = record(lab, "unmarked", "serve", 5 * REQUESTS_PER_BATCH, way=way, flags=flags)

    assert results.summary["steps"] == {"source": "custom", "count": 5}
    assert report_json(lab, results)["steps"] == results.summary["steps"]
    assert len(results.events("KERNEL_LAUNCH")) == 5


@pytest.mark.host_only
def test_a_symbol_that_does_not_exist_is_reported(lab):
    flags = ("--step-on", "symbol:libruntime.so:rtNoSuchCall")
    results = record(lab, "unmarked", "serve", 20, flags=flags)

    assert results.summary["steps"]["count"] == 0
    assert any("rtNoSuchCall" in notice for notice in results.summary["notices"])
