"""Real files from the vendor's tools. The figures come from a separate script."""

import pickle
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import accumulate

import pytest

from harness.inputs import books, export, report, sample

pytestmark = [pytest.mark.host_only, pytest.mark.vendor_samples]

KEYS = "layer", "allocations", "frees", "unmatched_frees", "peak_bytes", "live_blocks", "live_bytes"


@pytest.mark.parametrize(
    "name, hal, pta, reserved",
    [
        ("baseline", (5, 2, 0, 25884340, 3, 7009972), (18, 14, 0, 16781824, 4, 3072), 20971520),
        ("leaks", (5, 1, 0, 44758708, 4, 25884340), (20, 14, 0, 20782080, 6, 8003584), 39845888),
    ],
)
def test_the_csv_files(unprivileged_lab, name, hal, pta, reserved):
    summary = report(unprivileged_lab, sample(f"compare/{name}.csv"))

    assert books(summary, *KEYS) == [("hal", *hal), ("pta", *pta)]
    assert summary["books"][1]["peak_reserved_bytes"] == reserved
    assert summary["complete"] and summary["notices"] == []


def test_the_db(unprivileged_lab):
    summary = report(unprivileged_lab, sample("db/memscope_dump_20260527062213.db"))

    assert books(summary, "device", *KEYS) == [("host", "hal", 6, 1, 0, 22683648, 5, 19664896)]
    assert {(len(s["native"]), len(s["python"])) for s in summary["sites"]} == {(10, 2), (10, 3)}


def test_the_db_exported_again_has_insights_curve(unprivileged_lab):
    (path,) = export(unprivileged_lab, "db", sample("db/memscope_dump_20260527062213.db"))
    query = """SELECT Event, json_extract(Attr, '$.size') FROM leaks_dump
               WHERE Event IN ('MALLOC', 'FREE') ORDER BY "Timestamp(ns)" """
    with closing(sqlite3.connect(path)) as db:
        changes = [int(size) * (-1 if kind == "FREE" else 1) for kind, size in db.execute(query)]

    curve = [6356992, 8323072, 11341824, 17698816, 19664896, 22683648, 19664896]
    assert list(accumulate(changes)) == curve


@pytest.mark.parametrize(
    "name, hal_frees, pta_mallocs, operators", [("baseline", 2, 18, 40), ("leaks", 1, 20, 44)]
)
def test_every_block_and_operator_is_exported_again(
    unprivileged_lab, name, hal_frees, pta_mallocs, operators
):
    (path,) = export(unprivileged_lab, "csv", sample(f"compare/{name}.csv"))
    rows = Counter(" ".join(line.split(",")[1:3]) for line in path.read_text().splitlines()[1:])

    assert rows == {
        **{"MALLOC HAL": 5, "FREE HAL": hal_frees, "MALLOC PTA": pta_mallocs, "FREE PTA": 14},
        **{"OP_LAUNCH ATEN_START": operators, "OP_LAUNCH ATEN_END": operators},
    }


def test_the_snapshot_exported_again(unprivileged_lab):
    (path,) = export(unprivileged_lab, "snapshot", sample("snapshot/snapshot_with_empty_cache.pkl"))
    snapshot, requested = pickle.loads(path.read_bytes()), Counter()
    for block in (block for segment in snapshot["segments"] for block in segment["blocks"]):
        lines = [f["line"] for f in block["frames"] if f["filename"].endswith("leaks_demo.py")]
        requested[lines[0] if lines else None] += block["requested_size"]
    actions = Counter(entry["action"] for trace in snapshot["device_traces"] for entry in trace)

    assert (sum(requested.values()), len(snapshot["segments"])) == (408384288, 34)
    assert (requested[11], requested[17]) == (125829120, 188228176)
    # The history begins with the 320 blocks and 9 segments that are older than the sample's.
    assert (actions["alloc"], actions["free_completed"]) == (2899 + 320, 2574)
    assert (actions["segment_alloc"], actions["segment_free"]) == (79 + 9, 54)


def test_the_snapshot(unprivileged_lab):
    summary = report(unprivileged_lab, sample("snapshot/snapshot_with_empty_cache.pkl"))
    blocks, held = Counter(), Counter()
    for site in summary["sites"]:
        frames = site["python"] or []
        lines = [f["line"] for f in frames if f["file"].endswith("memory_leaks_demo.py")]
        blocks[lines[0] if lines else None] += site["live_blocks"]
        held[lines[0] if lines else None] += site["live_bytes"]

    keys = "allocations", "frees", "live_blocks", "live_bytes", "reserved_bytes", "cached_bytes"
    assert books(summary, *keys) == [(2899 + 320, 2574, 645, 416417792, 509607936, 93190144)]
    leaks = [site["python"][0] for site in summary["sites"] if site["verdict"] == "leak"]
    assert all(frame["line"] == 11 for frame in leaks), "only that line leaks"
    assert +blocks == {None: 320, 11: 3, 17: 322}
    assert +held == {None: 95524864, 11: 125830656, 17: 195062272}
