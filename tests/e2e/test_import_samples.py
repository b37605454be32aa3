"""Real files from the vendor's tools. The figures come from a separate script."""

from collections import Counter

import pytest

from harness.inputs import books, report, sample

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
