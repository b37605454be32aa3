"""Real mistakes in real PyTorch are found at their line, and their corrections pass the gate."""

import json

import pytest

from harness import pythons
from harness.pythons import Python

pytestmark = pytest.mark.host_only

SCRIPT = pythons.SCRIPTS / "mistakes.py"
KINDS = {
    "kept_loss": "leak",
    "missing_no_grad": "leak",
    "unbounded_cache": "leak",
    "reference_cycle": "late_release",
    "serving": "leak",
}
KV_CACHE_BYTES = 64 * 256 * 256 * 4
IMAGE_BYTES = 3 * 128 * 128 * 4


def line_marked(mark, name=""):
    rows = enumerate(SCRIPT.read_text().splitlines(), 1)
    (number,) = (n for n, row in rows if f"# {mark}" in row and name in row.partition("#")[2])
    return number


@pytest.fixture(scope="module")
def report(shared_lab):
    """A function that reports on one of the jobs."""
    python = Python(shared_lab, "torch")
    names = [name + variant for name in KINDS for variant in ("", ":corrected")]
    parent = python.start(SCRIPT, *names)
    pids = json.loads(parent.stdout.expect(r"\{.*\n"))
    tracer = python.attach(parent, ["--format", "none", "--buffer", "256M"])
    parent.type("\n")
    assert parent.wait() == 0
    results = tracer.finish()
    assert results.summary["lost"]["events"] == 0

    def run(name, *flags):
        child = shared_lab.run_program("report", results.folder, "--pid", pids[name], *flags)
        return child.wait(), child.stdout.whole()

    return run


@pytest.mark.parametrize("name", KINDS)
def test_the_only_finding_points_at_what_the_mistake_retains(report, name):
    status, text = report(name, "--json", "--fail-on", "leak")
    summary = json.loads(text)
    (finding,) = summary["findings"]
    line = line_marked("retained", name)

    assert finding["kind"] == KINDS[name]
    assert finding["text"].startswith(f"mistakes.py:{line} ")
    site = next(site for site in summary["sites"] if site["id"] == finding["sites"][0])
    assert site["verdict"] == KINDS[name]
    assert next(f["line"] for f in site["python"] if f["file"] == str(SCRIPT)) == line
    assert status == (3 if KINDS[name] == "leak" else 0)


@pytest.mark.parametrize("name", KINDS)
def test_the_correction_passes_and_says_what_was_judged(report, name):
    status, text = report(f"{name}:corrected", "--fail-on", "leak")
    assert status == 0, text
    assert "No findings" in text
    extent = "without steps" if name == "serving" else "growth in 40 steps"
    assert extent in text and "host heap not traced" in " ".join(text.split())


def test_a_kept_graph_is_named_as_one(report):
    (finding,) = json.loads(report("kept_loss", "--json")[1])["findings"]
    assert len(finding["sites"]) > 3
    assert "loss.item()" in finding["advice"]


def test_a_cycle_has_its_lifetimes_and_the_line_that_frees_it(report):
    summary = json.loads(report("reference_cycle", "--json")[1])
    (site,) = (site for site in summary["sites"] if site["verdict"] == "late_release")
    release = site["release"]
    assert (release["drops"], release["longest_life_steps"]) == (3, 11)
    assert release["most_bytes"] == 11 * IMAGE_BYTES
    assert release["freed_by"]["python"][0]["line"] == line_marked("frees")
    assert f"mistakes.py:{line_marked('frees')}" in summary["findings"][0]["evidence"][-1]


def test_a_servers_cache_is_start_up_memory(lab):
    flags = ["--format", "none", "--fail-on", "leak,loss"]
    summary = Python(lab, "torch").tracer(SCRIPT, "serving:corrected", flags=flags).finish().summary
    assert summary["steps"] == {"source": "none", "count": 0}
    (cache,) = (site for site in summary["sites"] if site["bytes_at_peak"] == KV_CACHE_BYTES)
    assert cache["verdict"] == "startup"
    assert cache["python"][0]["line"] == line_marked("the cache")
    assert summary["findings"] == []
