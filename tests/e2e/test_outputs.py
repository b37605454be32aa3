"""The files and the report of the demo's training job."""

import json
import re
import shutil
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from harness import build, terminal
from harness.lab import NOBODY
from harness.results import Results, assert_calls, attributes, frame_of

MIB = 1 << 20
STEPS, LEAK, LAUNCHES_PER_STEP = 20, 4 * MIB, 14
HEADER = (
    "ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr,"
    "Call Stack(Python),Call Stack(C)"
)


def leaking_line():
    lines = (build.TESTS / "workloads/train.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, start=1) if "(&loss," in line)


def files_in(folder):
    """Their contents by relative path, without the links of latest/."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    named = {str(path.relative_to(folder)): path for path in paths}
    return {name: path.read_bytes() for name, path in named.items() if "latest" not in name}


@pytest.fixture(scope="module")
def train(shared_lab):
    """It runs with no option, and finds its libraries by its RUNPATH. Both are then deleted."""
    root = shared_lab.folder("checkout")
    shutil.copytree(build.STANDINS / "9.2", root / "standin/9.2")
    (root / "workloads").mkdir()
    program = shutil.copy(build.WORKLOADS / "train", root / "workloads")
    start = time.time_ns()
    child = shared_lab.run_program("--", program, environment={"STANDIN_PRINT_COUNTS": "1"})
    end = time.time_ns()
    assert child.wait() == 0, child.stderr.text
    shutil.rmtree(root)
    return SimpleNamespace(
        results=Results(shared_lab.path / "leaksDumpResults", child),
        counts=json.loads(child.stdout.whole().splitlines()[-1]),
        report=child.stderr.whole(),
        start=start,
        end=end,
    )


def test_the_summary_names_the_leak(train):
    train.results.assert_books_equal(train.counts)
    train.results.assert_nothing_lost()
    assert train.results.summary["schema"] == 1
    assert train.results.summary["steps"] == {"source": "mstx", "count": STEPS}
    site = train.results.site_holding(STEPS * LEAK)
    assert (site["allocations"], site["live_blocks"], site["device"]) == (STEPS, STEPS, 0)
    assert_calls(site, "halMemAlloc", "record_loss", "train_step", "main")
    assert frame_of(site, "record_loss")["line"] == leaking_line()


def test_the_sites_add_up_to_their_books(train):
    summary = train.results.summary
    assert len({site["id"] for site in summary["sites"]}) == len(summary["sites"])
    for book in train.counts["books"]:
        sites = [site for site in summary["sites"] if site["device"] == book["device"]]
        assert sum(site["allocations"] for site in sites) == book["allocations"]
        assert sum(site["bytes_at_peak"] for site in sites) == book["peak_bytes"]


def test_the_report_names_the_leak_and_fits_a_screen(train):
    assert re.search(rf"record_loss.*train\.c:{leaking_line()}\b", train.report)
    for figure in ("80", "172", "4"):  # live, at the peak, and kept by each step
        assert re.search(rf"\b{figure}(\.0+)? MiB", train.report)
    lines = train.report.splitlines()
    assert len(lines) <= terminal.ROWS
    assert [line for line in lines if len(line) > terminal.COLUMNS and "/" not in line] == []


def test_files_have_the_contracts_names(train):
    names = files_in(train.results.folder)
    (stamp,) = {re.search(r"\d{14}", name).group() for name in names}
    expected = {
        "capture.mslk": f"leaks_capture_{stamp}.mslk",
        "summary.json": f"summary_{stamp}.json",
        "report.html": f"report_{stamp}.html",
        "leaks_dump.csv": f"dump/leaks_dump_{stamp}.csv",
        "cpu_trace.json": f"trace/cpu_trace_{stamp}.json",
        "npu0_trace.json": f"trace/npu0_trace_{stamp}.json",
    }
    assert set(names) == set(expected.values())
    linked = {link.name: link.resolve() for link in train.results.latest.iterdir()}
    assert linked == {link: train.results.folder / name for link, name in expected.items()}


def test_the_csv_has_the_vendors_columns_in_time_order(train):
    rows = train.results.rows
    assert all(",".join(row) == HEADER and None not in row.values() for row in rows)
    times = [int(row["Timestamp(ns)"]) for row in rows]
    assert times == sorted(times)
    assert train.start < times[0] < times[-1] < train.end


def test_the_csv_has_a_row_for_each_call_and_no_other(train):
    device, host = train.counts["books"]
    rows = train.results.rows
    memory = Counter((r["Event"], r["Device Id"]) for r in rows if r["Ptr"] != "N/A")
    assert memory == {
        ("MALLOC", "0"): device["allocations"],
        ("FREE", "0"): device["frees"],
        ("MALLOC", "cpu"): host["allocations"],
        ("FREE", "cpu"): host["frees"],
    }
    assert Counter(row["Event Type"] for row in rows if row["Ptr"] == "N/A") == {
        "ACL_INIT": 1,
        "Mark": 1,
        "Range_start": STEPS,
        "KERNEL_LAUNCH": STEPS * LAUNCHES_PER_STEP,
        "Range_end": STEPS,
        "ACL_FINI": 1,
    }


def test_replaying_the_csv_leaves_the_leak(train):
    live = {}
    for row in train.results.rows:
        if row["Event"] not in ("MALLOC", "FREE"):
            continue
        assert re.fullmatch(r"0x[0-9a-f]{16}", row["Ptr"])
        block = attributes(row)["allocation_id"], int(attributes(row)["size"])
        if row["Event"] == "MALLOC":
            assert live.setdefault(row["Ptr"], block) is block
        else:
            assert live.pop(row["Ptr"]) == block
    assert [size for _, size in live.values()] == [LEAK] * STEPS


def events_named(trace, phase, pattern):
    return [e for e in trace if e.get("ph") == phase and re.fullmatch(pattern, e["name"])]


@pytest.mark.parametrize(
    "file, phase, pattern, count",
    [
        ("cpu", "i", r"kernel_\d+", STEPS * LAUNCHES_PER_STEP),
        ("npu0", "i", r"kernel_\d+", STEPS * LAUNCHES_PER_STEP),
        ("npu0", "X", r"step \d+", STEPS),
        ("npu0", "i", r"mstx_step\d+_start", STEPS),
        ("npu0", "i", r"mstx_step\d+_end", STEPS),
        ("npu0", "i", r"mstx_mark", 1),
        ("npu0", "i", r"acl_init|acl_finalize", 2),
    ],
)
def test_the_trace_has_the_vendors_tracks(train, file, phase, pattern, count):
    assert len(events_named(train.results.trace(file), phase, pattern)) == count


def test_the_trace_counts_device_and_pinned_memory(train):
    traces = train.results.trace("npu0"), train.results.trace("cpu")
    for trace, name, book in zip(traces, (".*", "pin memory"), train.counts["books"]):
        sizes = [event["args"]["size"] for event in events_named(trace, "C", name)]
        assert (max(sizes), sizes[-1]) == (book["peak_bytes"], book["live_bytes"])


def test_the_trace_has_a_bar_for_each_block_never_freed(train):
    bars = events_named(train.results.trace("npu0"), "X", r"mem \d+ .*")
    assert [bar["args"]["size"] for bar in bars] == [LEAK] * STEPS


def test_the_traces_axis_is_real_time_in_microseconds(train):
    starts = [int(row["Timestamp(ns)"]) for row in train.results.events("MSTX", "Range_start")]
    bars = events_named(train.results.trace("npu0"), "X", r"step \d+")
    expected = [(start - starts[0]) / 1000 for start in starts]
    assert [bar["ts"] - bars[0]["ts"] for bar in bars] == pytest.approx(expected, abs=1)


@pytest.fixture
def copied_capture(train, lab):
    """The capture alone, in the folder of a user without privilege."""
    copy = lab.folder("desk", owner=NOBODY) / "copy.mslk"
    copy.write_bytes((train.results.latest / "capture.mslk").read_bytes())
    copy.chmod(0o644)
    return copy


def test_report_gives_the_same_results_later(train, lab, copied_capture):
    as_json = lab.run_as_nobody("report", "--json", copied_capture)
    as_text = lab.run_as_nobody("report", copied_capture)

    assert (as_json.wait(), as_text.wait()) == (0, 0)
    assert json.loads(as_json.stdout.whole()) == train.results.summary
    assert "record_loss" in as_text.stdout.whole()
    assert as_text.stdout.whole() in train.report


def test_export_gives_the_same_files_later(train, lab, copied_capture):
    folder = copied_capture.parent / "exported"
    export = lab.run_as_nobody("export", copied_capture, "--format", "csv,trace", "-o", folder)

    assert export.wait() == 0
    recorded = files_in(train.results.folder)
    assert files_in(folder) == {name: data for name, data in recorded.items() if "/" in name}


def test_a_capture_cut_short_opens_as_incomplete(lab, copied_capture):
    copied_capture.write_bytes(copied_capture.read_bytes()[:-1])
    report = lab.run_program("report", "--json", copied_capture)

    assert report.wait() == 0
    assert json.loads(report.stdout.whole())["complete"] is False
