"""PyTorch's memory snapshots, as Python's own pickle writes them."""

import os
import pickle

import pytest

from harness.inputs import assert_refused, books, notices, report

pytestmark = pytest.mark.host_only

BASE = 0x12C000000000
FRAMES = [
    dict(name="c10::allocate", filename="??", line=0),
    dict(name="at::empty", filename="Empty.cpp", line=7),
    dict(name="step", filename="训练.py", line=88),
]


@pytest.fixture
def lab(unprivileged_lab):
    return unprivileged_lab


def segment(offset, *blocks, **fields):
    """Each block is a size, a state and frames."""
    address, listed = BASE + offset, []
    for size, state, frames in blocks:
        listed.append(dict(address=address, size=size, state=state, frames=frames))
        address += size
    size = address - BASE - offset
    return dict(dict(device=0, address=BASE + offset, total_size=size, blocks=listed), **fields)


def entry(action, offset, size, **fields):
    return dict(action=action, addr=BASE + offset, size=size, stream=0, frames=FRAMES, **fields)


def freed(offset, size):
    return [entry("free_requested", offset, size), entry("free_completed", offset, size)]


def late_history():
    """It begins with blocks of 1024 and 2048 bytes live, and frees the second."""
    blocks = (1024, "active_allocated", []), (2048, "inactive", [])
    blocks += (512, "active_allocated", FRAMES), (512, "active_pending_free", FRAMES)
    trace = [entry("segment_alloc", 8192, 8192), entry("alloc", 8192, 8000), *freed(8192, 8000)]
    trace += [*freed(1024, 2048), entry("alloc", 3072, 500), entry("alloc", 3584, 512)]
    trace += [entry("free_requested", 3584, 512), dict(action="oom", size=1 << 40, frames=FRAMES)]
    trace += [entry("segment_free", 8192, 8192)]
    return dict(segments=[segment(0, *blocks)], device_traces=[trace, []], more=(1.5, -1, None))


def write(lab, snapshot, protocol=4):
    path = lab.path / "snapshot"
    path.write_bytes(snapshot if isinstance(snapshot, bytes) else pickle.dumps(snapshot, protocol))
    return path


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_the_end_state_says_what_is_live_and_the_history_gives_the_peak(lab, protocol):
    summary = report(lab, write(lab, late_history(), protocol))

    keys = "layer", "live_bytes", "peak_bytes", "reserved_bytes", "awaiting_bytes"
    assert books(summary, *keys) == [("pta", 1536, 1024 + 2048 + 8000, 4096, 512)]
    older, traced = summary["sites"]
    assert "older than the history" in older["native"][0]["function"]
    assert [frame["function"] for frame in traced["native"]] == ["c10::allocate", "at::empty"]
    assert [(frame["file"], frame["line"]) for frame in traced["python"]] == [("训练.py", 88)]
    assert [(oom["size"], oom["time_ns"]) for oom in summary["ooms"]] == [(1 << 40, None)]


def test_times_are_kept(lab):
    snapshot = late_history()
    for index, item in enumerate(snapshot["device_traces"][0]):
        item["time_us"] = 1764753365728889 + 10 * index

    assert report(lab, write(lab, snapshot))["ooms"][0]["time_ns"] == 9 * 10 * 1000


def test_a_history_that_does_not_fit_is_set_aside(lab):
    snapshot = late_history()
    snapshot["device_traces"][0].append(entry("alloc", 1024, 64))
    summary = report(lab, write(lab, snapshot))

    assert books(summary, "live_bytes", "reserved_bytes") == [(1536, 4096)]
    assert not summary["complete"] and "does not lead" in notices(summary)


def test_expandable_segments_and_equal_addresses_on_two_devices(lab):
    trace = [entry("segment_map", 0, 1024), entry("segment_map", 1024, 3072)]
    trace += [entry("alloc", 512, 1024), entry("segment_unmap", 2048, 2048)]
    blocks = (512, "inactive", []), (1024, "active_allocated", FRAMES), (512, "inactive", [])
    segments = [segment(0, *blocks, is_expandable=True), segment(0, *blocks, device=1)]
    summary = report(lab, write(lab, dict(segments=segments, device_traces=[trace])))

    assert summary["complete"] is True
    assert books(summary, "device", "live_bytes", "reserved_bytes", "peak_reserved_bytes") == [
        (0, 1024, 2048, 4096),
        (1, 1024, 2048, 2048),
    ]


def test_nothing_is_run(lab):
    class Command:
        def __reduce__(self):
            return os.mkdir, (str(lab.path / "ran"),)

    assert_refused(lab, "opcode GLOBAL", write(lab, dict(segments=Command()), 2))
    assert_refused(lab, "opcode STACK_GLOBAL", write(lab, dict(segments=Command()), 4))
    assert not (lab.path / "ran").exists()


def test_shared_values_are_not_expanded(lab):
    snapshot, nest = late_history(), []
    for _ in range(100):
        nest = [nest, nest]
    snapshot.update(nest=nest, itself=snapshot)
    assert books(report(lab, write(lab, snapshot)), "live_bytes") == [(1536,)]

    snapshot["device_traces"] = [[entry("alloc", 0, 1)] * 1000] * 1000
    assert_refused(lab, "repeats its entries", write(lab, snapshot))


@pytest.mark.parametrize(
    "content, pattern",
    [
        (pickle.dumps(late_history())[:-40], "cut off"),
        (b"\x80\x04" + b"(" * 1001, "over 1000 levels"),
        (b"\x80\x04\x8d" + b"\xff" * 8, "bytes in one text"),
        (b"\x80\x06N.", "protocol 2 to 5"),
        (dict(weights=[1]), "no list of segments"),
        (dict(segments=[dict(address=1, total_size=-1)]), "total_size"),
        (dict(segments=[segment(0, (8, "inactive", []))] * 2), "overlaps"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_snapshot_is_refused(lab, content, pattern):
    assert_refused(lab, pattern, write(lab, content))
