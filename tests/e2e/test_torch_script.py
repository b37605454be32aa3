"""An unmodified training script is reported by file and line, with its steps counted."""

import pytest

from harness import pythons
from harness.pythons import Python

pytestmark = pytest.mark.host_only

SCRIPT = pythons.SCRIPTS / "train.py"
LEAKING_LINE = SCRIPT.read_text().splitlines().index("    outputs.append(model(batch))") + 1
OUTPUT_BYTES = 250 * 1000 * 4
STEPS = 12


def train(child, first, last):
    child.type("0\n" * (last - first + 1))
    child.stdout.expect(f"^step {last}:")


@pytest.fixture(scope="module", params=["launched", "attached"])
def run(shared_lab, request):
    """The results, and the report."""
    python = Python(shared_lab, "torch")
    if request.param == "launched":
        tracer = python.tracer(SCRIPT, STEPS)
        train(tracer.child, 1, STEPS)
        return tracer.finish(), tracer.child.stderr.whole()
    job = python.start(SCRIPT, 1000)
    train(job, 1, 5)
    tracer = python.attach(job)
    train(job, 6, 5 + STEPS)
    return tracer.stop(), tracer.child.stdout.whole()


def test_the_optimizer_gives_the_steps(run):
    results, report = run
    assert results.summary["steps"] == {"source": "optimizer", "count": STEPS}
    assert "optimizer" in report


def test_the_outputs_have_one_site_at_the_line_that_keeps_them(run):
    results, _ = run
    # The launched script frees its list as it exits, so live bytes would not find the site.
    site = max(results.summary["sites"], key=lambda site: site["bytes_at_peak"])
    assert site["bytes_at_peak"] == STEPS * OUTPUT_BYTES
    assert site["python"][0]["function"] == "Linear.forward"
    assert site["python"][-1] == {"function": "<module>", "file": str(SCRIPT), "line": LEAKING_LINE}


def test_the_report_heads_the_site_with_the_scripts_line_and_not_pytorchs(run):
    _, report = run
    first = next(line for line in report.splitlines() if ".py:" in line)
    assert f"train.py:{LEAKING_LINE}" in first
