"""The vendor's CSV and db are read as the vendor writes them."""

import csv
import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.inputs import COLUMNS, EPOCH, TICK, Dump, assert_refused, books, export
from harness.inputs import notices, report

pytestmark = pytest.mark.host_only

PYTHON = "/job/my (copy)/a.py(11): step\n/job/a.py(30): <module>\n"


@pytest.fixture
def lab(unprivileged_lab):
    return unprivileged_lab


def native(base):
    return f"/lib/libop.so(_Z4keepm+0x18) [{base + 0x518:#x}]\n/lib/libop.so(+0x900) [{base:#x}]\n"


def exported_rows(lab, path):
    with open(export(lab, "csv", path)[0], newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, strict=True))


def training(steps):
    dump = Dump()
    for step in range(steps):
        dump.add("MSTX", "Range_start", "step start")
        dump.malloc(0x1000, 512).malloc(0x100000 * (step + 1), 4096).free(0x1000, 512)
        dump.add("MSTX", "Range_end", f"Range end from id {step + 1}")
    return dump


@pytest.mark.parametrize("kind", ["csv", "db"])
def test_shuffled_rows_without_stacks_give_verdicts_by_size(lab, kind):
    dump = training(20)
    random.Random(1).shuffle(dump.rows)
    summary = report(lab, getattr(dump, kind)(lab.path / "any name"))

    assert summary["complete"] is True
    assert summary["steps"] == {"source": "mstx", "count": 20}
    assert books(summary, "allocations", "frees", "peak_bytes") == [(40, 20, 20 * 4096 + 512)]
    leak, other = summary["sites"]
    assert (leak["verdict"], leak["bytes_per_step"]) == ("leak", 4096)
    assert other["verdict"] == "transient" and other["id"] != leak["id"]
    assert leak["native"][0]["function"] == "(blocks of 4096 bytes, no stack)"
    alone = report(lab, Dump(pid=9).malloc(8, 4096).csv(lab.path / "alone.csv"))
    assert alone["sites"][0]["id"] == leak["id"]


@pytest.mark.parametrize("kind", ["csv", "db"])
def test_stacks_become_frames_whose_site_is_the_same_in_any_process(lab, kind):
    dump = Dump().malloc(0x1000, 100, python=PYTHON, c=native(0x7F0000000000))
    dump.pid = 42
    dump.malloc(0x1000, 50, python=PYTHON, c=native(0x7E0000000000))
    dump.malloc(0x2000, 10, python=PYTHON, c=native(0x7E0000000000).replace("keep", "lose"))
    first, second, third = report(lab, getattr(dump, kind)(lab.path / "dump"))["sites"]

    assert (first["pid"], second["pid"]) == (41, 42)
    assert first["id"] == second["id"] != third["id"]
    assert [(f["function"], f["module"], f["offset"]) for f in first["native"]] == [
        ("keep", "libop.so", None),
        (None, "libop.so", "0x900"),
    ]
    assert [(f["file"], f["line"], f["function"]) for f in first["python"]] == [
        ("/job/my (copy)/a.py", 11, "step"),
        ("/job/a.py", 30, "<module>"),
    ]


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_the_second_generation_in_microseconds(lab, unit):
    dump = Dump().add("SYSTEM", "acl init", device="N/A")
    dump.add("MALLOC", "HAL", ptr=4096, attr=dict(addr=4096, size=900, owner="", MID=3))
    dump.add("MALLOC", "PTA", ptr=4096, attr=dict(addr=4096, size=64, total=900, used=64))
    dump.add("FREE", "PTA", ptr=4096, attr=dict(addr=4096, size=-64, total=900, used=0))
    dump.add("FREE", "HAL", device="N/A", ptr=4096, attr=dict(addr=4096, size=0, MID=-1))
    for row in dump.rows:
        row[4] //= 1000
    columns = [name.replace(" Id", " ID").replace("(ns)", f"({unit})") for name in COLUMNS[:10]]
    path = dump.csv(lab.path / "g2.csv", columns)
    summary = report(lab, path)

    assert books(summary, "layer", "device", "frees", "peak_bytes", "peak_reserved_bytes") == [
        ("hal", 0, 1, 900, None),
        ("pta", 0, 1, 64, 900),
    ]
    assert summary["duration_ns"] == (dump.rows[-1][4] - dump.rows[0][4]) * 1000
    assert "owner:CANN@HCCL" in exported_rows(lab, path)[1]["Attr"]


def test_names_that_are_not_valid_csv(lab):
    marks = ['say "hi"', '"a", "b"', 'ends with "', '"', 'two\nlines "x"', "1,2,3", "=1+1"]
    dump = Dump()
    for mark in marks:
        dump.add("MSTX", "Mark", mark)
    dump.add("KERNEL_LAUNCH", "KERNEL_LAUNCH", "Add<float,2>,7", attr=dict(streamId=2, taskId=5))
    path = dump.malloc(0x1000, 100).csv(lab.path / "dump.csv")

    expected = [mark.replace("\n", r"\x0a").replace("=", "'=") for mark in marks]
    assert [row["Name"] for row in exported_rows(lab, path)] == expected + ["Add<float,2>,7", "N/A"]


def test_operators_accesses_owners_and_ooms(lab):
    dump = Dump().malloc(0x1000, 96, attr=dict(owner="PTA@model@weight", inefficient_type="a,b"))
    dump.add("OP_LAUNCH", "ATEN_START", "mm")
    dump.block("ACCESS", 0x1000, 96, "READ", dict(dtype="float32", shape="[2,3,]"), name="mm")
    dump.add("OP_LAUNCH", "ATEN_END", "mm")
    dump.add("KERNEL_LAUNCH", "KERNEL_EXECUTE_START", "mm").rows[-1][5:7] = "N/A", "N/A"
    dump.add("SNAPSHOT", "SNAPSHOT", "OOM_Snapshot", attr=dict(total=1 << 30, free=5))
    dump.add("OOM_DETAIL", "OOM_TRIGGER", attr=dict(func="halMemAlloc", req_size=777, flag=0))
    dump.add("OOM_DETAIL", "OOM_TOP_ALLOC", device="N/A", attr=dict(pool="PTA", size=96))
    path = dump.csv(lab.path / "dump.csv")
    summary, rows = report(lab, path), exported_rows(lab, path)

    assert [(oom["device"], oom["size"]) for oom in summary["ooms"]] == [(0, 777)]
    assert summary["notices"] == []
    assert [row["Event Type"] for row in rows[:4]] == ["PTA", "ATEN_START", "READ", "ATEN_END"]
    assert "owner:PTA@model@weight" in rows[0]["Attr"]
    assert "dtype:float32,shape:[2,3,]" in rows[2]["Attr"]


def test_a_shadow_free_is_no_release_and_a_handle_is_no_address(lab):
    dump = Dump().malloc(0x1000, 100).free(0x1000, 100, attr=dict(shadow="true"))
    dump.malloc(0x50, 7, "HAL", dict(allocation_id=1, alloc_type="create"))
    dump.malloc(0x50, 9, "HAL", dict(allocation_id=2, alloc_type="alloc"))
    dump.free(0x50, 7, "HAL", dict(allocation_id=1))
    summary = report(lab, dump.csv(lab.path / "dump.csv"))

    assert books(summary, "layer", "frees", "live_bytes") == [("hal", 1, 9), ("pta", 0, 100)]
    assert "1 FREE row marked shadow:true" in notices(summary)


def test_step_calls_and_choosing_one(lab):
    dump = Dump()
    for step in (1, 2, 3):
        dump.malloc(0x1000 * step, step).add("SYSTEM", "STEP", step)
    path = dump.malloc(0x9000, 100).csv(lab.path / "run@1")

    assert report(lab, path)["steps"]["count"] == 3
    assert books(report(lab, path), "live_bytes") == [(106,)]
    assert books(report(lab, f"{path}@2"), "live_bytes") == [(2,)]
    assert books(report(lab, f"{path}@2-3"), "live_bytes") == [(5,)]
    assert_refused(lab, "only one", f"{path}@2", "--steps", "1")
    assert_refused(lab, "counted from 1", f"{path}@0")


@pytest.mark.parametrize("unseen", [0, 40])
def test_a_step_ends_by_its_id_when_ranges_cross(lab, unseen):
    dump = Dump().add("MSTX", "Range_start", "warm-up")
    dump.add("MSTX", "Range_end", f"Range end from id {unseen + 1}")
    dump.add("MSTX", "Range_start", "load").add("MSTX", "Range_start", "step start")
    dump.add("MSTX", "Range_end", f"Range end from id {unseen + 2}").malloc(0x1000, 1)
    dump.add("MSTX", "Range_start", "save")
    dump.add("MSTX", "Range_end", f"Range end from id {unseen + 3}", tid=8).malloc(0x2000, 2)
    (book,) = report(lab, dump.csv(lab.path / "dump.csv"))["books"]

    assert [step["allocated_bytes"] for step in book["steps"]] == [1]


def test_a_last_row_torn_anywhere_is_counted(lab):
    dump = Dump().malloc(0x1000, 100)
    whole_rows = len(dump.text().encode())
    data = dump.malloc(0x2000, 50, python="/训.py(1): f\n", c="[0x5]\n").text().encode()
    before_last_cell = data.rindex(b',"[0x5]') + 1
    for cut in sorted({*range(whole_rows + 1, len(data) - 1, 5), data.index("训".encode()) + 1}):
        (lab.path / "torn.csv").write_bytes(data[:cut] + bytes(cut % 2 * 9))
        summary = report(lab, lab.path / "torn.csv")
        expected = (True, 0, [(150,)]) if cut == before_last_cell else (False, 1, [(100,)])
        found = summary["complete"], summary["lost"]["events"], books(summary, "live_bytes")
        assert found == expected, data[:cut]


def test_rows_of_no_known_kind_and_pauses_are_shown(lab):
    dump = Dump().malloc(0x1000, 1).add("WATCH", "X")
    summary = report(lab, dump.csv(lab.path / "a.csv"))
    assert summary["complete"] and "row 3, with Event 'WATCH'" in notices(summary)

    summary = report(lab, dump.malloc(0x2000, 1, "NEW_POOL").csv(lab.path / "a.csv"))
    assert not summary["complete"] and "2 rows" in notices(summary)

    paused = Dump().add("SYSTEM", "STOP_TRACE").add("SYSTEM", "START_TRACE")
    summary = report(lab, paused.csv(lab.path / "a.csv"))
    assert not summary["complete"] and "paused 1 time" in notices(summary)


@pytest.mark.parametrize("has_log", [False, True])
def test_a_db_is_read_whole_and_left_alone(lab, has_log):
    folder = lab.folder("a b?#%")
    source = Dump().malloc(0x1000, 100).db(lab.path / "source.db", "memscope_dump")
    with closing(sqlite3.connect(source)) as connection:
        if has_log:
            Dump(start=EPOCH + TICK).malloc(0x2000, 11).insert(connection, "memscope_dump")
            shutil.copy(f"{source}-wal", folder / "dump.db-wal")
        shutil.copy(source, folder / "dump.db")

    def state():
        return folder.stat().st_mtime_ns, {p: p.read_bytes() for p in folder.iterdir()}

    before = state()
    scratch = lab.folder("scratch")
    child = lab.run_program("report", folder / "dump.db", environment={"TMPDIR": str(scratch)})
    assert child.wait() == 0 and list(scratch.iterdir()) == []
    assert books(report(lab, folder / "dump.db"), "live_bytes") == [(111 if has_log else 100,)]
    assert state() == before


def write_process(root, pid, start):
    """In the newer layout: each device's file, in both formats, has the rows of no device."""
    dump = Dump(pid, start).add("MSTX", "Range_start", "step start", device="N/A")
    dump.malloc(0x1000, pid).malloc(0x2000, 2 * pid, device=1)
    rows = dump.rows
    for device in (0, 1):
        dump.rows = [rows[1 + device], rows[0]]
        folder = root / f"msmemscope_{pid}_20260101000000_ascend/device_{device}/dump"
        dump.csv(folder / "memscope_dump_20260101000000.csv")
        dump.db(folder / "memscope_dump_20260101000001.db", "memscope_dump")
        (folder / "python_trace_20260101000000.csv").write_text("FuncInfo,StartTime(ns)\n")


def test_a_folder_of_processes_is_its_newest_run(lab):
    root = lab.path / "memscopeDumpResults"
    for pid, start in (90, EPOCH - 1000 * TICK), (10, EPOCH), (11, EPOCH + TICK):
        write_process(root, pid, start)
    summary = report(lab, root)

    assert summary["steps"]["count"] == 1
    assert books(summary, "pid", "device", "allocations", "live_bytes") == [
        (pid, device, 1, pid * (device + 1)) for pid in (10, 11) for device in (0, 1)
    ]
    (line,) = lab.run_program("report", root).stderr.whole().splitlines()
    assert "msmemscope_90_" in line and "earlier run" in line
    assert len(report(lab, *root.glob("*_90_*/*/dump/memscope*"))["processes"]) == 1


def test_a_broken_dump_blocks_only_the_run_that_it_may_be_of(lab):
    folder = lab.path / "dump"
    Dump().malloc(0x1000, 2).csv(folder / "leaks_dump_20251203091605.csv")
    broken = folder / "leaks_dump_20251203090000.csv"
    broken.write_text("a,b,c\n")
    assert_refused(lab, "090000.csv.*no header.*move it out", folder)

    os.utime(broken, ns=(0, EPOCH - 10**10))
    (folder / "leaks_dump_20250101000000.csv").write_text("a,b,c\n")
    assert books(report(lab, folder)) == [(41, 0, "pta", 2)]
    assert lab.run_program("report", folder).stderr.whole().count("earlier run") == 2
    assert_refused(lab, "no header", broken)


def test_atb_has_no_cache(lab):
    dump = Dump()
    for layer in "PTA", "ATB":
        dump.malloc(0x1000, 512, layer, dict(total=2048, used=512))
    summary = report(lab, dump.csv(lab.path / "dump.csv"))

    assert books(summary, "layer", "cached_bytes") == [("atb", None), ("pta", 1536)]


def test_an_older_folder_counts_a_run_once(lab):
    folder = lab.path / "leaksDumpResults/dump"
    Dump(40, EPOCH - 1000 * TICK).malloc(0x1000, 1).csv(folder / "leaks_dump_20250101000000.csv")
    dump = Dump().malloc(0x1000, 2).malloc(0x2000, 3)
    dump.csv(folder / "leaks_dump_20250102000000.csv")
    dump.rows.pop()
    dump.db(folder / "leaks_dump_20250102000001.db")

    assert books(report(lab, folder.parent)) == [(41, 0, "pta", 5)]
    assert_refused(lab, "no capture .* no dump", lab.folder("empty"))


@pytest.mark.parametrize(
    "header, name",
    [
        ("Record Index,Timestamp(us),Event,Event Type,Process Id", "first-generation"),
        ("FuncInfo,StartTime(ns),EndTime(ns),Thread Id,Process Id", "python_trace"),
        (",,,Base,Compare\nEvent,Name,Device Id,Diff Memory(byte)", "result of a compare"),
        ("a,b,c", "no header"),
    ],
)
def test_other_files_are_refused_by_name(lab, header, name):
    (lab.path / "file.csv").write_text(header + "\n")
    assert_refused(lab, name, lab.path / "file.csv")
