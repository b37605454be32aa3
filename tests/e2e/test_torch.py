"""Real PyTorch, judged by its own profiler."""

from itertools import accumulate

import pytest

from harness import build, pythons
from harness.job import Job
from harness.results import attributes, functions

pytestmark = pytest.mark.host_only


@pytest.fixture
def training():
    return pythons.torch(), build.TESTS / "workloads/torch_train.py"


def test_tensors_match_pytorchs_profiler_one_by_one(lab, training):
    job = Job(lab.start(*training))
    job.do("train 2")
    tracer = lab.tracer("-p", job.pid).until_tracing()
    changes = job.do("profile 3")
    results = tracer.stop()

    assert len(changes) > 500
    assert results.summary["complete"] is True
    (book,) = results.books(job.pid, "torch_cpu")
    assert book["device"] == "host"
    assert book["allocations"] == sum(change > 0 for change in changes)
    assert book["frees"] == sum(change < 0 for change in changes)
    assert book["live_bytes"] == sum(changes)
    assert book["peak_bytes"] == max(accumulate(changes))

    signs = {"MALLOC": 1, "FREE": -1}
    # The profiler leaves out frees of older tensors, which have no size in the CSV.
    rows = [row for row in results.rows if row["Event"] in signs and "size" in attributes(row)]
    assert [signs[row["Event"]] * int(attributes(row)["size"]) for row in rows] == changes

    # How many stacks are dropped depends on how busy the machine is.
    kept_stacks = book["allocations"] - results.summary["lost"]["stacks"]
    assert kept_stacks > 100

    def share(condition):
        sites = filter(condition, results.summary["sites"])
        return sum(site["allocations"] for site in sites) / kept_stacks

    assert share(lambda site: "__libc_start_main" in str(functions(site))) > 0.95
    assert share(lambda site: any("at::native::" in str(f) for f in functions(site))) > 0.5


def test_a_launched_python_is_traced_once_it_imports_torch(lab, training):
    tracer = lab.tracer("--", *training)
    job = tracer.launched_job()
    tracer.until_captured(lambda summary: summary["books"], nudge=lambda: job.do("train 1"))
    size = job.do("keep")
    job.exit()
    results = tracer.finish()

    assert results.site_holding(size)["layer"] == "torch_cpu"
    commands = [process["command"] for process in results.summary["processes"]]
    assert any(command.endswith("torch_train.py") for command in commands)
