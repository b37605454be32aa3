"""--python-trace, judged by the times that the script measures itself."""

import csv
from types import SimpleNamespace

import pytest

from harness import pythons
from harness.pythons import Python
from harness.steps import slices

pytestmark = pytest.mark.host_only

SCRIPT = pythons.SCRIPTS / "timed.py"
# The capture reads the wall clock once, and counts on another clock from there.
CLOCK_ERROR = 500_000


@pytest.fixture(scope="module", params=pythons.EACH)
def timed(shared_lab, request):
    flags = ("--python-trace", "--format", "python-trace,trace,csv")
    tracer, job = Python(shared_lab, request.param).record("timed.py", "attached", flags)
    calls = job.do("run")
    results = tracer.stop()
    files = {
        int(path.name.split("_")[2]): list(csv.reader(path.read_text().splitlines(), strict=True))
        for path in results.folder.glob("dump/python_trace_*.csv")
    }
    return SimpleNamespace(results=results, pid=job.pid, calls=calls, files=files)


def name_of(call):
    return f"{SCRIPT}({call['line']}): {call['function']}"


def rows_of(timed, calls):
    """The rows of one thread's calls, in the file's order."""
    names = set(map(name_of, calls))
    return [row for row in timed.files[calls[0]["thread"]] if row[0] in names]


def calls_by_thread(timed):
    threads = {call["thread"] for call in timed.calls}
    assert len(threads) == 2
    return [[call for call in timed.calls if call["thread"] == thread] for thread in threads]


def test_each_thread_has_a_file_in_the_vendors_form(timed):
    assert set(timed.files) == {call["thread"] for call in timed.calls}
    for thread, (header, *rows) in timed.files.items():
        assert header == ["FuncInfo", "StartTime(ns)", "EndTime(ns)", "Thread Id", "Process Id"]
        assert {tuple(row[3:]) for row in rows} == {(str(thread), str(timed.pid))}


def test_each_call_has_one_row_and_callees_come_first(timed):
    for calls in calls_by_thread(timed):
        assert [row[0] for row in rows_of(timed, calls)] == list(map(name_of, calls))


def test_each_span_is_right_within_the_resolution(timed):
    for calls in calls_by_thread(timed):
        for call, row in zip(calls, rows_of(timed, calls), strict=True):
            for edge, time in zip(("starts", "ends"), row[1:3]):
                earliest, latest = call[edge]
                assert earliest - CLOCK_ERROR <= int(time) <= latest + CLOCK_ERROR, (call, edge)


def test_a_call_that_is_still_open_has_no_end(timed):
    (row,) = [row for row in timed.files[timed.pid] if row[0].endswith("timed.py(1): <module>")]
    assert row[2] == "N/A"


def test_the_spans_are_on_the_dumps_clock(timed):
    (malloc,) = timed.results.events("MALLOC")
    (row,) = [row for row in timed.files[timed.pid] if row[0].endswith(": brief")]
    assert int(row[1]) <= int(malloc["Timestamp(ns)"]) <= int(row[2])


def test_the_trace_has_the_same_spans(timed):
    bars = slices(timed.results.trace("cpu"))
    for calls in calls_by_thread(timed):
        rows = sorted(rows_of(timed, calls), key=lambda row: int(row[1]))
        names = set(map(name_of, calls))
        own = [bar for bar in bars if bar["tid"] == calls[0]["thread"] and bar["name"] in names]
        own.sort(key=lambda bar: bar["ts"])
        assert [bar["name"] for bar in own] == [row[0] for row in rows]
        microseconds = [(int(row[2]) - int(row[1])) / 1000 for row in rows]
        assert [bar["dur"] for bar in own] == pytest.approx(microseconds, abs=2)
