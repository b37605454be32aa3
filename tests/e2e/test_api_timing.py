"""--api, against a workload that times each call around it and inside the runtime."""

import json
import math
import re
import subprocess
from collections import Counter
from statistics import median

import pytest

from harness import build
from harness.results import attributes
from harness.work import Work

host_only = pytest.mark.host_only
STEPS = 21
# The rt calls that one call of the workload leads to, outermost first.
INSIDE = {
    "aclrtMalloc": ["rtMalloc"],
    "aclrtFree": ["rtFree"],
    "aclrtMemcpy": ["rtMemcpy"],
    "aclrtMemcpyAsync": ["rtMemcpyAsync"],
    "aclrtMemcpy2dAsync": ["rtMemcpyAsync"] * 3,
    "aclrtMemsetAsync": ["rtMemsetAsync"],
    "aclrtLaunchKernel": ["rtLaunchKernelByFuncHandleV3"],
    "aclrtCreateStream": ["rtStreamCreate"],
    "aclrtDestroyEvent": ["rtEventDestroy"],
    "aclrtSynchronizeStream": ["rtStreamSynchronize", "rtStreamSynchronizeWithTimeout"],
    "HcclAllReduce": ["rtEventRecord"],
}


def start(lab, *flags, layout="9.2"):
    return Work(lab, "api_calls", "api/libhccl.so", layout=layout).attach_after(flags=flags)


def report(lab, work, *flags):
    return lab.output("report", work.results.folder, *flags)


def view(lab, work, *flags):
    return json.loads(report(lab, work, "--view", "api", "--json", *flags))


def rows_of(work):
    return {row["name"]: row for row in work.results.summary["api"]}


def spans_of(work):
    events = work.results.trace("npu1")
    return {e["args"]["correlation"]: e for e in events if e.get("cat") == "api"}


def expected_counts(work):
    counts = Counter()
    for note in work.noted("call"):
        counts.update([note["call"], *([] if note["status"] else INSIDE.get(note["call"], []))])
    return counts


def assert_times_lie_between_the_workloads(work):
    """Both bounds are certain, however loaded the machine is."""
    for name in {note["call"] for note in work.noted("call")}:
        notes = [note for note in work.noted("call") if note["call"] == name]
        row = rows_of(work)[name]
        inner, outer = (sorted(note[key] for note in notes) for key in ("inner", "outer"))
        assert sum(inner) <= row["total_ns"] <= sum(outer), name
        assert inner[-1] <= row["max_ns"] <= outer[-1], name
        for percent in (50, 99):
            rank = math.ceil(len(notes) * percent / 100) - 1
            assert inner[rank] * 0.98 <= row[f"p{percent}_ns"] <= outer[rank] * 1.02, name


@pytest.fixture(scope="module", params=["8.1", "8.5", "9.2"])
def work(request, shared_lab):
    work = start(shared_lab, "--api", layout=request.param)
    work.do("rare", *["step"] * STEPS)
    return work.finish()


@host_only
def test_counts_are_exact(work):
    rows = rows_of(work)
    assert {name: row["calls"] for name, row in rows.items()} == expected_counts(work)
    failed = Counter(note["call"] for note in work.noted("call") if note["status"])
    assert failed and {name: row["errors"] for name, row in rows.items() if row["errors"]} == failed
    assert not any(row["never_returned"] for row in rows.values())
    assert {row["pid"] for row in rows.values()} == {work.job.pid}
    work.results.assert_nothing_lost()


@host_only
def test_a_function_with_unknown_exits_is_counted_without_a_time(shared_lab, work):
    untimed = [row for row in rows_of(work).values() if row["untimed"]]
    assert [(row["name"], row["total_ns"]) for row in untimed] == [("rtEventDestroy", None)]
    assert "exits cannot all be probed" in " ".join(view(shared_lab, work)["notes"])


@host_only
def test_times_are_within_the_stated_cost(work):
    assert_times_lie_between_the_workloads(work)
    cost = work.results.summary["api_cost"]
    assert 0 < cost["inside_ns"] < cost["call_ns"]
    inner = median(n["inner"] for n in work.noted("call") if n["call"] == "aclrtMemsetAsync")
    excess = rows_of(work)["rtMemsetAsync"]["p50_ns"] - inner
    # Medians ignore preemption. Ours is within 2%.
    assert excess <= cost["call_ns"] + inner * 0.02


@host_only
def test_nested_calls_do_not_double_self_time(work):
    rows = rows_of(work)
    outermost = {note["call"] for note in work.noted("call")}
    all_self = sum(row["self_ns"] or 0 for row in rows.values())
    assert all_self == sum(rows[name]["total_ns"] for name in outermost)
    assert all_self <= sum(note["outer"] for note in work.noted("call"))
    outer, inner = rows["aclrtMemsetAsync"], rows["rtMemsetAsync"]
    assert outer["self_ns"] == outer["total_ns"] - inner["total_ns"]


@host_only
def test_bytes_count_once_by_direction(shared_lab, work):
    transfers = view(shared_lab, work)["transfers"]
    assert {row["direction"]: (row["calls"], row["bytes"]) for row in transfers} == {
        "host to device": (STEPS, STEPS * 1000),
        "device to host": (STEPS, STEPS * 64),
        "device to device": (1, 30),
        "set": (STEPS, STEPS * 300),
    }


@host_only
def test_spans_nest_and_have_their_arguments(work):
    spans = spans_of(work)
    assert len(spans) == sum(expected_counts(work).values())
    assert sum("parent" not in span["args"] for span in spans.values()) == len(work.noted("call"))
    for span in (span for span in spans.values() if "parent" in span["args"]):
        parent = spans[span["args"]["parent"]]
        assert parent["ts"] <= span["ts"]
        assert int(span["ts"]) + span.get("dur", 0) <= parent["ts"] + parent["dur"]

    stream = hex(work.notes[-1]["stream"])
    last = {span["name"]: span["args"] for span in spans.values()}
    for name, wanted in {
        "HcclAllReduce": {"count": 250, "data_type": 4},
        "HcclSend": {"count": 9, "data_type": 4},
        "aclrtMemsetAsync": {"bytes": 300, "value": 7},
        "aclrtMemcpy2dAsync": {"bytes": 30, "direction": "device to device"},
        "aclrtLaunchKernel": {"category": "launch"},
        "rtKernelLaunch": {"category": "launch"},
    }.items():
        assert last[name].items() >= {**wanted, "stream": stream}.items()


@host_only
def test_each_call_has_the_line_that_made_it(work):
    source = (build.TESTS / "workloads/api/api_calls.cpp").read_text().splitlines()
    for span in spans_of(work).values():
        if "parent" not in span["args"]:
            assert f", {span['name']}," in source[span["args"]["line"] - 1]


@host_only
def test_launches_and_blocks_are_recorded_once_and_tied_to_their_calls(work):
    spans = spans_of(work)
    for event, instant, names in [
        ("KERNEL_LAUNCH", "kernel_", ["rtLaunchKernelByFuncHandleV3", "rtKernelLaunch"]),
        ("MALLOC", "alloc", ["rtMalloc"]),
        ("FREE", "free", ["rtFree"]),
    ]:
        ids = [int(attributes(row)["correlation"]) for row in work.results.events(event)]
        assert [spans[number]["name"] for number in ids] == names * STEPS
        assert len(set(ids)) == len(ids)
        instants = [e for e in work.results.trace("npu1") if e["name"].startswith(instant)]
        assert [e["args"]["correlation"] for e in instants if e["ph"] == "i"] == ids


@host_only
def test_groupings_and_filters(shared_lab, work):
    by_step = view(shared_lab, work, "--api-by", "step")["calls"]
    sets = [(row["step"], row["calls"]) for row in by_step if row["name"] == "aclrtMemsetAsync"]
    assert sets == [(step + 1, 1) for step in range(STEPS)]
    assert [row["step"] for row in by_step if row["name"] == "HcclSend"] == [None]
    by_thread = view(shared_lab, work, "--api-by", "thread", "--steps", "2-4")["calls"]
    assert {(row["pid"], row["tid"], row["calls"]) for row in by_thread} == {
        (work.job.pid, work.job.pid, 3)
    }


def test_an_exception_passes_through_a_timed_call(lab):
    work = start(lab, "--api=aclrtMemcpyAsync,rtMemcpyAsync", "--api=HcclAllRed*")
    work.do("throw", "throw", "step")
    work.finish()
    rows = rows_of(work)
    assert {name: (row["calls"], row["never_returned"]) for name, row in rows.items()} == {
        "aclrtMemcpyAsync": (5, 2),
        "rtMemcpyAsync": (5, 2),
        "HcclAllReduce": (1, 0),
    }
    work.notes = [note for note in work.notes if note.get("call") in rows]
    assert_times_lie_between_the_workloads(work)
    shown = view(lab, work)
    assert shown["transfers"] == [{"direction": "host to device", "calls": 3, "bytes": 1010}]
    assert "no synchronisation was timed" in shown["notes"][0]
    work.results.assert_nothing_lost()


@host_only
def test_calls_that_never_return_or_nest_deeply_disturb_nothing(lab):
    work = start(lab, "--api")
    work.do("leave", "nest", "pool")
    work.results = work.tracer.stop()
    left, nested = len(work.noted("left")), work.noted("nested")[0]["nested"]
    for name in ("aclrtRecordEvent", "rtEventRecord"):
        row = rows_of(work)[name]
        assert (row["calls"], row["never_returned"]) == (left + nested, left)
    assert work.results.site_holding(12384)["allocations"] == 1
    pool = [row for row in work.results.rows if "POOL" in row["Event Type"]]
    names = [spans_of(work)[int(attributes(row)["correlation"])]["name"] for row in pool]
    assert names == ["rtMemPoolMallocAsync", "rtMemPoolFreeAsync"]
    work.results.assert_nothing_lost()


@host_only
def test_the_verdict_tells_waiting_from_working(lab):
    work = start(lab, "--api")
    work.do("wait-step", "copy-step")
    work.finish()
    waits, works = (view(lab, work, "--steps", step)["notes"][0] for step in "12")
    assert re.match(r"Not host-bound: .* device for \d+% \(most in aclrtSynchronizeStream", waits)
    assert re.match(r"Host-bound, .* calls for \d+% \(most in aclrtMemcpyAsync", works)
    assert "in 2 calls of aclrtSynchronizeStream" in report(lab, work)


@host_only
def test_lost_events_give_no_wrong_time(lab):
    work = start(lab, "--api", "--buffer", "64K", "--no-stacks")
    with work.tracer.child.paused():
        work.do("flood")
    work.do("flood")
    work.finish()
    assert work.results.summary["lost"]["events"]
    row = rows_of(work)["aclrtRecordEvent"]
    assert row["max_ns"] <= max(note["outer"] for note in work.notes)
    assert not row["never_returned"]


@host_only
def test_globs_that_match_nothing_or_too_much_get_a_notice(lab):
    work = Work(lab, "api_calls", "api/libhccl.so", "api/libopapi.so")
    work.launch(["--api=aclnn*", "--api=rtNoSuch*"]).do("load-operators")
    work.finish()
    library = work.libraries / "libopapi.so"
    exported = subprocess.check_output(["nm", "-D", library], text=True).count(" T aclnn")
    notices = "\n".join(work.results.summary["notices"])
    assert f"{exported - 1000} functions of {library} are not timed" in notices
    assert re.findall(r"--api=(\S+) matched no", notices) == ["rtNoSuch*"]


@host_only
def test_without_the_flag_nothing_is_timed(lab):
    work = start(lab)
    work.do("step")
    work.finish()
    assert work.results.summary["api"] == []
    assert work.results.rows and not any("correlation" in row["Attr"] for row in work.results.rows)
    assert "record with --api" in report(lab, work, "--view", "api")
