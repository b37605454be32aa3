"""Two libraries that leak on the host's heap, over the whole run and between markers."""

import csv
import signal
from pathlib import Path

import pytest

from harness.child import poll
from harness.inputs import report

pytestmark = pytest.mark.host_only

FIRST, SECOND = "libleak_first.so", "libleak_second.so"
RANGES = [[(100, 7000)], [(300, 5000), (40, 60)], [(1 << 20, 8)]]
FIGURES = ("allocations", "freed", "persistent", "total_bytes", "persistent_bytes")


def expected(calls):
    return {
        library: (2 * len(sizes), len(sizes), len(sizes), 3 * sum(sizes), sum(sizes))
        for library, sizes in zip((FIRST, SECOND), zip(*calls))
    }


def by_library(rows):
    named = {Path(row["library"]).name: tuple(int(row[key]) for key in FIGURES) for row in rows}
    assert named.pop("Total") == tuple(map(sum, zip(*named.values())))
    return {name: figures for name, figures in named.items() if name.startswith("libleak")}


@pytest.fixture(scope="module")
def folder(shared_lab):
    for library in (FIRST, SECOND):
        shared_lab.workload(library)
    program = shared_lab.workload("two_libraries")
    tracer = shared_lab.tracer("--host-heap", "--format", "none", "--", program)
    child = tracer.child
    child.stdout.expect("ready")

    def ranges_so_far():
        view = report(shared_lab, tracer.folder, "--view", "ranges")
        return len({row["range"] for row in view["ranges"]})

    for number, calls in enumerate(RANGES):
        if number:
            child.signal(signal.SIGUSR1)
            poll(lambda: ranges_so_far() > number, "the marker, in the growing capture")
        for first, second in calls:
            child.type(f"{first} {second}\n")
            child.stdout.expect("ready")
    child.type("0\n")
    return tracer.finish().folder


def test_each_library_has_its_own_bytes(shared_lab, folder):
    rows = report(shared_lab, folder, "--view", "libraries")["libraries"]
    assert by_library(rows) == expected([call for calls in RANGES for call in calls])


def test_each_range_has_its_own(shared_lab, folder):
    text = shared_lab.run_program("report", folder, "--view", "ranges", "--csv").stdout.whole()
    rows = list(csv.DictReader(text.splitlines()))
    for number, calls in enumerate(RANGES):
        assert by_library(row for row in rows if row["range"] == str(number)) == expected(calls)


def test_a_ranges_persistent_blocks_lead_to_their_stacks(shared_lab, folder):
    rows = report(shared_lab, folder, "--view", "ranges")["ranges"]
    middle = next(row for row in rows if row["range"] == 1)
    span = (f"--from={middle['from_ns'] / 1e9:.9f}", f"--to={middle['to_ns'] / 1e9:.9f}")
    blocks = report(shared_lab, folder, "--view", "persistent", *span)["blocks"]
    assert [
        (block["size"], Path(block["library"]).name, block["function"]) for block in blocks
    ] == [
        (size, library, "calloc")
        for call in RANGES[1]
        for size, library in zip(call, (FIRST, SECOND))
    ]
    frames = report(shared_lab, folder, "--block", str(blocks[1]["block"]))["frames"]
    assert [frame["function"] for frame in frames[1:3]] == ["leak_in_second", "main"]
