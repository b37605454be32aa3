"""--step-on, --steps and the view of steps, on a loop whose sizes are known: see serve.py."""

import csv
import re
import time

import pytest

from harness import pythons
from harness.pythons import Python
from harness.results import attributes
from harness.steps import allocated_by_step, report, report_json

pytestmark = pytest.mark.host_only

KIB, MIB = 1 << 10, 1 << 20
REQUESTS, RARE_REQUEST = 12, 7
SOURCE = (pythons.SCRIPTS / "serve.py").read_text().splitlines()


def sizes_in(request):
    return [KIB, request * MIB, 64 * KIB] + [3 * MIB] * (request == RARE_REQUEST)


def place_of(statement):
    (line,) = [n for n, text in enumerate(SOURCE, 1) if text.strip() == statement]
    return f"serve.py:{line}"


BY_REQUEST = {n: sum(sizes_in(n)) for n in range(1, REQUESTS + 1)}
BY_PAIR = {n: BY_REQUEST[2 * n - 1] + BY_REQUEST[2 * n] for n in range(1, REQUESTS // 2 + 1)}


def record(lab, *flags):
    tracer, job = Python(lab).record("serve.py", "launched", flags)
    job.do(f"serve {REQUESTS}")
    job.exit()
    return tracer.finish()


@pytest.fixture(scope="module")
def served(shared_lab):
    return record(shared_lab)


@pytest.fixture(params=["record", "report"])
def summary_on(request, lab, served):
    """A function from a rule to the summary, with the rule given at either time."""
    if request.param == "record":
        return lambda rule: record(lab, "--step-on", rule).summary
    return lambda rule: report_json(lab, served, "--step-on", rule)


def test_without_a_rule_the_step_start_ranges_are_the_steps(served):
    assert served.summary["steps"] == {"source": "mstx", "count": len(BY_PAIR)}
    assert allocated_by_step(served.summary) == BY_PAIR


@pytest.mark.parametrize("rule", ["mstx:request", "python:request"])
def test_a_rule_overrides_them(summary_on, rule):
    summary = summary_on(rule)
    assert summary["steps"] == {"source": "custom", "count": REQUESTS}
    assert allocated_by_step(summary) == BY_REQUEST


@pytest.mark.parametrize("function", ["handle", "Server.handle"])
def test_a_method_is_known_by_its_bare_or_qualified_name(lab, served, function):
    summary = report_json(lab, served, "--step-on", f"python:{function}")
    assert summary["steps"] == {"source": "custom", "count": REQUESTS}


def test_a_timer_cuts_time_into_steps(lab):
    period, pause = 0.2, 0.5
    started = time.monotonic()
    tracer, job = Python(lab).record("serve.py", "launched", ("--step-on", "every:200ms"))
    for _ in range(3):
        job.do("serve 2")
        time.sleep(pause)
    job.exit()
    results = tracer.finish()
    elapsed = time.monotonic() - started

    def check(summary, period):
        assert summary["steps"]["source"] == "custom"
        assert 2 * pause / period <= summary["steps"]["count"] <= elapsed / period + 1
        steps = allocated_by_step(summary)
        assert sum(steps.values()) == 3 * BY_PAIR[1]
        times = [int(row["Timestamp(ns)"]) / 1e9 for row in results.events("MALLOC")]
        assert max(steps) - min(steps) == pytest.approx((times[-1] - times[0]) / period, abs=1)

    check(results.summary, period)
    check(report_json(lab, results, "--step-on", "every:50ms"), 0.05)


def test_a_symbol_cannot_be_chosen_after_the_fact(lab, served):
    child = lab.run_program("report", served.folder, "--step-on", "symbol:libruntime.so:rtMalloc")
    assert child.wait() in (1, 2)
    assert "record" in child.stderr.whole()
    assert child.stdout.whole() == ""


def test_a_report_can_be_limited_to_some_steps(lab, served):
    """Step 4 is requests 7 and 8."""
    summary = report_json(lab, served, "--steps", "3-4")
    sizes = [size for request in (5, 6, 7, 8) for size in sizes_in(request)]
    (book,) = summary["books"]
    assert (book["allocations"], book["live_bytes"]) == (len(sizes), 4 * 64 * KIB + 3 * MIB)
    assert allocated_by_step(summary) == {3: BY_PAIR[3], 4: BY_PAIR[4]}

    rare = place_of("allocate(3 * MIB)")
    assert rare in report(lab, served, "--steps", "3-4")
    assert rare not in report(lab, served, "--steps", "5-6")


@pytest.mark.parametrize(
    "flags, requests",
    [
        (("--steps", "2-3"), range(3, 7)),
        (("--steps", "6-7", "--step-on", "mstx:request"), range(6, 8)),
    ],
)
def test_an_export_can_be_limited_to_some_steps(lab, served, flags, requests):
    folder = lab.path / "exported"
    child = lab.run_program("export", served.folder, "--format", "csv", "-o", folder, *flags)
    assert child.wait() == 0

    (path,) = folder.glob("dump/*.csv")
    rows = csv.DictReader(path.read_text().splitlines())
    sizes = [int(attributes(row)["size"]) for row in rows if row["Event"] == "MALLOC"]
    assert sizes == [size for request in requests for size in sizes_in(request)]


VIEW = ("--view", "steps", "--step-on", "mstx:request")


def test_the_view_of_steps_has_each_steps_figures(lab, served):
    expected, live = [], 0
    for request, allocated in BY_REQUEST.items():
        freed = KIB + request * MIB
        expected.append([request, allocated, freed, allocated - freed, live + allocated - KIB])
        live += allocated - freed

    (book,) = report_json(lab, served, *VIEW)["books"]
    keys = "step", "allocated_bytes", "freed_bytes", "retained_bytes", "peak_bytes"
    assert [[row[key] for key in keys] for row in book["steps"]] == expected


def test_the_view_of_steps_names_the_sites_that_differ_from_the_step_before(lab, served):
    places, step = {}, None
    for line in report(lab, served, *VIEW).splitlines():
        if row := re.match(r" {1,4}(\d+) ", line):
            step = int(row[1])
        places.setdefault(step, set()).update(re.findall(r"serve\.py:\d+", line))

    growing, rare = place_of("scratch = allocate(number * MIB)"), place_of("allocate(3 * MIB)")
    for step in range(2, REQUESTS + 1):
        is_near_rare = step in (RARE_REQUEST, RARE_REQUEST + 1)
        assert places[step] == ({growing, rare} if is_near_rare else {growing}), step


def test_the_view_of_steps_can_be_limited_to_some(lab, served):
    (book,) = report_json(lab, served, *VIEW, "--steps", "9-10")["books"]
    rows = [(row["step"], row["allocated_bytes"]) for row in book["steps"]]
    assert rows == [(9, BY_REQUEST[9]), (10, BY_REQUEST[10])]
