"""Our own exports read back to the same books, and several inputs are read as one."""

import pickle
import shutil

import pytest

from harness import build
from harness.inputs import EPOCH, Dump, assert_refused, books, export, notices, report

pytestmark = pytest.mark.host_only

STORED = build.TESTS / "captures/format-1.mslk"
FIGURES = (
    *("pid", "device", "layer", "allocations", "frees", "failed", "unmatched_frees"),
    *("live_blocks", "live_bytes", "peak_bytes", "reserved_bytes", "bytes_before_attach"),
)


@pytest.fixture(scope="module")
def recording(shared_lab):
    tracer, job = shared_lab.launch()
    job.do("init", "device 0", "hold 5 1000", "release 2", "hold-pinned 1000", "device 1")
    job.do("run-out-of-memory", "fail-to-free", f"cycle-physical {2 << 20}", "keep 12288")
    job.do("exec", "hold 3 500")
    job.exit()
    return tracer.finish()


@pytest.mark.parametrize("kind", ["csv", "db"])
def test_a_recording_reads_back(shared_lab, recording, kind):
    files = export(shared_lab, kind, recording.folder, "--call-stack", "c")
    summary = report(shared_lab, *files)

    assert len({book["process"] for book in summary["books"]}) == 2
    assert books(summary, *FIGURES) == books(recording.summary, *FIGURES)
    assert [oom["size"] for oom in summary["ooms"]] == [
        oom["size"] for oom in recording.summary["ooms"]
    ]
    (kept,) = (site for site in summary["sites"] if site["live_bytes"] == 12288)
    assert "keep_directly" in [frame["function"] for frame in kept["native"]]


@pytest.mark.parametrize("kind", ["csv", "db"])
def test_every_layer_and_form_reads_back(unprivileged_lab, kind):
    lab, dump = unprivileged_lab, Dump()
    layers = "HAL PTA PTA_WORKSPACE MINDSPORE ATB RT_POOL CUSTOM TORCH_CPU HOST HOST_PINNED".split()
    for index, layer in enumerate(layers, 1):
        dump.malloc(index << 20, index, layer).malloc(0x10, 64, layer).free(0x10, 64, layer)
    for layer, form in ("HAL", "create"), ("HOST_PINNED", "register"), ("HOST", "mmap"):
        dump.malloc(1 << 20, 3 << 12, layer, dict(alloc_type=form))
    dump.free((1 << 20) + 4096, 4096, "HOST", dict(alloc_type="mmap"))
    path = dump.csv(lab.path / "dump.csv")
    first = report(lab, path)

    assert sum(book["live_bytes"] for book in first["books"]) == sum(range(11)) + (8 << 12)
    assert books(report(lab, *export(lab, kind, path)), *FIGURES) == books(first, *FIGURES)


def test_equal_pids_and_addresses_stay_apart(unprivileged_lab):
    lab = unprivileged_lab
    a = Dump().malloc(0x1000, 1).malloc(0x2000, 2).csv(lab.path / "a.csv")
    b = Dump(start=EPOCH + 5).malloc(0x1000, 10).free(0x2000, 2).csv(lab.path / "b.csv")
    summary = report(lab, a, b)

    expected = [(41, 10, 1), (41, 3, 0)]
    assert books(summary, "pid", "live_bytes", "unmatched_frees") == expected
    assert [process["host"] for process in summary["processes"]] == [str(a), str(b)]
    assert summary["complete"] and summary["notices"] == []
    for kind in "csv", "db":
        again = report(lab, export(lab, kind, a, b)[0].parent)
        assert books(again, "pid", "live_bytes", "unmatched_frees") == expected
    assert_refused(lab, "different steps", f"{a}@1", b)


def test_a_file_its_copy_and_an_earlier_copy_count_once(unprivileged_lab):
    lab = unprivileged_lab
    (lab.path / "early").write_bytes(STORED.read_bytes()[:-1])
    copy = shutil.copy(STORED, lab.path)

    assert report(lab, lab.path / "early", STORED, copy, STORED) == report(lab, STORED)


def test_a_part_keeps_its_verdicts_and_its_faults(unprivileged_lab):
    lab = unprivileged_lab
    alone = report(lab, STORED)
    torn = Dump(start=2 * EPOCH).malloc(0x1000, 1).csv(lab.path / "torn.csv")
    torn.write_text(torn.read_text() + "2,MALL")
    summary = report(lab, torn, STORED)

    def sites(results):
        return [(s["id"], s["verdict"], s["native"]) for s in results["sites"] if s["pid"] != 41]

    assert sites(summary) == sites(alone)
    assert (summary["complete"], summary["lost"]["events"]) == (False, 1)
    assert "torn.csv: The dump is cut off" in notices(summary)
    assert "different runs" in notices(summary)


@pytest.mark.parametrize("kind", ["csv", "db"])
def test_gaps_read_back(unprivileged_lab, kind):
    lab = unprivileged_lab
    whole = Dump().malloc(0x1000, 1).csv(lab.path / "whole.csv")
    other = Dump(42).malloc(0x1000, 2).csv(lab.path / "other.csv")
    lossy, cut = lab.path / "lossy.csv", lab.path / "cut.mslk"
    lossy.write_text(whole.read_text() + "2,MALL")
    cut.write_bytes(STORED.read_bytes()[:-1])

    # The second makes a db in two parts, and still lost only one event.
    for inputs, complete, lost in ([whole], True, 0), ([lossy, other], False, 1), ([cut], False, 0):
        summary = report(lab, *export(lab, kind, *inputs))
        assert (summary["complete"], summary["lost"]["events"]) == (complete, lost)
        assert ("lacks events" in notices(summary)) != complete
        assert books(summary, *FIGURES) == books(report(lab, *inputs), *FIGURES)


def test_a_snapshot_after_a_late_attach(unprivileged_lab):
    lab, dump = unprivileged_lab, Dump()
    dump.free(0x9000, 512, attr=dict(total=2 << 20, used=0)).malloc(0x1000, 1024)
    (path,) = export(lab, "snapshot", dump.csv(lab.path / "dump.csv"))

    assert books(report(lab, path), "allocations", "frees", "live_bytes") == [(1, 0, 1024)]


def test_a_snapshot_has_only_the_chosen_steps(unprivileged_lab):
    lab, dump = unprivileged_lab, Dump()
    for step in 1, 2, 3:
        dump.malloc(step << 20, 512 << step).add("SYSTEM", "STEP")
    (path,) = export(lab, "snapshot", dump.csv(lab.path / "dump.csv"), "--steps", "2")

    assert books(report(lab, path), "allocations", "live_bytes") == [(1, 2048)]


def test_a_snapshots_history_follows_partial_unmaps(unprivileged_lab):
    lab, page, mapped = unprivileged_lab, 4096, ("HOST", dict(alloc_type="mmap"))
    dump = Dump().malloc(10 * page, 10 * page, *mapped).malloc(20 * page, page, *mapped)
    for number in 14, 10, 19:
        dump.free(number * page, page, *mapped)
    (path,) = export(lab, "snapshot", dump.csv(lab.path / "dump.csv"))
    live = {}
    for entry in pickle.loads(path.read_bytes())["device_traces"][0]:
        if entry["action"] == "alloc":
            live[entry["addr"] // page] = entry["size"] // page
        elif entry["action"] == "free_completed":
            assert live.pop(entry["addr"] // page) == entry["size"] // page

    assert live == {11: 3, 15: 4, 20: 1}
    assert report(lab, path)["complete"]
