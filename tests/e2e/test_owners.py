"""Owners on real PyTorch, judged by the sizes of the model's own tensors."""

import json

import pytest

from harness import build, pythons
from harness.job import Job

pytestmark = pytest.mark.host_only


@pytest.fixture(scope="module")
def job(shared_lab):
    return Job(shared_lab.start(pythons.torch(), build.TESTS / "workloads/torch_owners.py"))


@pytest.mark.parametrize("optimizer", ["adamw", "sgd", "foreach"])
def test_owners_equal_the_models_own_sizes(shared_lab, job, optimizer):
    # The buffer holds every stack of the run, however busy the machine is.
    tracer = shared_lab.tracer("-p", job.pid, "--buffer", "256M", "--format", "none")
    tracer.until_tracing()
    sizes = job.do(f"train {optimizer}")
    results = tracer.stop()
    results.assert_nothing_lost()

    report = shared_lab.run_program("report", results.folder, "--view", "owners", "--json")
    rows = json.loads(report.stdout.whole())["owners"]
    end, peak = ({r["owner"]: r["bytes"] for r in rows if r["at"] == at} for at in ("end", "peak"))
    assert end == sizes
    # The peak comes in a second batch, when the first has left its gradients.
    for owner in ("weights", "gradients", "optimizer state"):
        assert peak[owner] == sizes[owner]
    assert peak["activations"] > 0
