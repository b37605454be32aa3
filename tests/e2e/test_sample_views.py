"""Holders and fragmentation in real vendor files, against figures from a separate script."""

import json

import pytest

from harness.inputs import sample

pytestmark = [pytest.mark.host_only, pytest.mark.vendor_samples]

SNAPSHOT = "snapshot/snapshot_with_empty_cache.pkl"


def view(lab, name, *flags):
    return json.loads(lab.output("report", sample(name), "--json", *flags))


@pytest.mark.parametrize(
    "name, at, expected",
    [
        ("compare/baseline.csv", "peak", {"hal": 25884340, "pta": 16781824}),
        ("compare/baseline.csv", "end", {"hal": 7009972, "pta": 3072}),
        ("compare/leaks.csv", "peak", {"hal": 44758708, "pta": 20782080}),
        ("compare/leaks.csv", "end", {"hal": 25884340, "pta": 8003584}),
        ("db/memscope_dump_20260527062213.db", "peak", {"hal": 22683648}),
        ("db/memscope_dump_20260527062213.db", "end", {"hal": 19664896}),
    ],
)
def test_holders_add_up_to_the_dumps_figures(unprivileged_lab, name, at, expected):
    books = view(unprivileged_lab, name, "--at", at)["holders"]
    for shares in ("sites", "owners"):
        assert {b["layer"]: sum(s["bytes"] for s in b[shares]) for b in books} == expected


def test_the_snapshots_holders_at_its_end(unprivileged_lab):
    sites = view(unprivileged_lab, SNAPSHOT, "--view", "holders", "--at", "end")["sites"]

    def held(text):
        rows = [site for site in sites if text in site["line"]]
        return sum(row["blocks"] for row in rows), sum(row["bytes"] for row in rows)

    assert held("memory_leaks_demo.py:11 ") == (3, 125830656)
    assert held("memory_leaks_demo.py:17 ") == (322, 195062272)
    assert held("older") == (320, 95524864)


def test_the_snapshots_fragmentation(unprivileged_lab):
    result = view(unprivileged_lab, SNAPSHOT, "--view", "fragmentation")
    (pool,) = result["pools"]

    assert (pool["segments"], pool["reserved_bytes"]) == (34, 509607936)
    assert (pool["live_bytes"], pool["free_bytes"]) == (416417792, 93190144)
    assert pool["largest_gap"] == 18614784
    assert (pool["time_ns"], pool["step"]) == (None, None)
    assert sum(segment["blocks"] for segment in result["segments"]) == 645
    assert sum(segment["free_bytes"] for segment in result["segments"]) == 93190144


@pytest.mark.parametrize(
    "name, hal, pta, sizes",
    [
        ("baseline", [11, 28, 35], [64, 68, 89, 94], {}),
        ("leaks", [9, 11, 28, 35], [63, 127], {4000256}),
    ],
)
def test_live_blocks_have_the_dumps_own_ids(unprivileged_lab, name, hal, pta, sizes):
    blocks = view(unprivileged_lab, f"compare/{name}.csv", "--view", "persistent")["blocks"]
    pool = [b for b in blocks if b["layer"] == "pta" and (not sizes or b["size"] in sizes)]

    assert [block["dump_id"] for block in blocks if block["layer"] == "hal"] == hal
    assert [block["dump_id"] for block in pool] == pta
