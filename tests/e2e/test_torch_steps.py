"""PyTorch's optimizer steps, labels and deep stacks of modules."""

import pytest

from harness.pythons import Python
from harness.steps import slices

pytestmark = pytest.mark.host_only

STEPS = 7


@pytest.fixture(scope="module")
def record(shared_lab):
    """A function from a command to its recording and its result."""
    python = Python(shared_lab, "torch")
    job = python.job("torch_shapes.py")

    def record(command):
        tracer = python.attach(job)
        result = job.do(command)
        return tracer.stop(), result

    return record


@pytest.mark.parametrize("kind", ["plain", "subclassed", "wrapped", "two", "two-of-a-class"])
def test_an_iteration_is_one_step_whatever_its_optimizers(record, kind):
    results, _ = record(f"train {kind} {STEPS}")
    assert results.summary["steps"] == {"source": "optimizer", "count": STEPS}


def test_mstx_steps_come_before_the_optimizers(record):
    results, _ = record(f"marked {STEPS}")
    assert results.summary["steps"] == {"source": "mstx", "count": STEPS}


def test_other_labels_become_spans_and_not_steps(record):
    results, measured = record(f"labelled {STEPS}")
    assert results.summary["steps"] == {"source": "optimizer", "count": STEPS}

    labels = {span["label"] for span in measured}
    bars = [bar for bar in slices(results.trace("cpu")) if bar["name"] in labels]
    bars.sort(key=lambda bar: bar["ts"] + bar["dur"])
    assert [bar["name"] for bar in bars] == [span["label"] for span in measured]
    for bar, span in zip(bars, measured):
        assert span["least"] / 1000 - 1 <= bar["dur"] <= span["most"] / 1000 + 1, span


def test_sixty_nested_modules_entered_from_two_lines_give_two_sites(record):
    results, seen = record("nested")
    first, second = seen["stacks"]
    assert len(first) > 3 * 60 and first[: 3 * 60] == second[: 3 * 60] and first != second

    sites = results.summary["sites"]
    assert [site["live_bytes"] for site in sites] == [seen["bytes"]] * 2
    assert [site["python"] for site in sites] in ([first, second], [second, first])
    assert sites[0]["id"] != sites[1]["id"]
