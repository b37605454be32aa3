"""What MindStudio Insight requires of a db, on two processes with equal addresses."""

import json
import os
import re
import sqlite3
import stat
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest

from harness.lab import NOBODY

pytestmark = pytest.mark.host_only

COLUMNS = [
    ("ID", "INTEGER"),
    ("Event", "TEXT"),
    ("Event Type", "TEXT"),
    ("Name", "TEXT"),
    ("Timestamp(ns)", "INTEGER"),
    ("Process Id", "INTEGER"),
    ("Thread Id", "INTEGER"),
    ("Device Id", "TEXT"),
    ("Ptr", "TEXT"),
    ("Attr", "TEXT"),
    ("Call Stack(Python)", "TEXT"),
    ("Call Stack(C)", "TEXT"),
]
BREAKDOWN_TYPES = {"HAL", "PTA", "PTA_WORKSPACE", "ATB", "MINDSPORE", "HOST_PINNED"}
AS_SUDO_USER = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


def query(path, sql, *values):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        db.row_factory = sqlite3.Row
        return db.execute(sql, values).fetchall()


def block_rows(path):
    sql = "SELECT * FROM leaks_dump WHERE Event IN ('MALLOC', 'FREE') ORDER BY `Timestamp(ns)`"
    return query(path, sql)


def key_of(row):
    return row["Device Id"], row["Ptr"], row["Event Type"]


@pytest.fixture(scope="module")
def run(shared_lab):
    jobs = [shared_lab.job(), shared_lab.job()]
    for job in jobs:
        job.do("hold 1 4096")
    tracer = shared_lab.attach(
        *jobs, flags=("--format", "db", "--call-stack", "c"), environment=AS_SUDO_USER
    )
    for number, job in enumerate(jobs, start=1):
        job.do("release 1", f"hold 1 {number << 20}", "hold-pinned 1 8192", "churn 3 65536")
    folder = tracer.stop().folder / "dump"
    return SimpleNamespace(files=sorted(folder.iterdir()), counts=[job.counts for job in jobs])


def test_1_the_name_is_one_that_every_version_opens(run):
    assert all(re.fullmatch(r"leaks_dump_\d+\.db", path.name) for path in run.files)


def test_2_the_sudo_user_owns_it_and_can_write_to_it(run):
    for path in (*run.files, run.files[0].parent):
        status = os.lstat(path)
        assert status.st_uid == NOBODY and not stat.S_ISLNK(status.st_mode)
        assert status.st_mode & (stat.S_IWUSR | stat.S_IWOTH) == stat.S_IWUSR
        assert not set(path.name) & set("|;&$><`\\!\"'")


def test_3_the_columns_have_their_names_and_order(run):
    for path in run.files:
        columns = query(path, "PRAGMA table_info(leaks_dump)")
        assert [(column["name"], column["type"]) for column in columns] == COLUMNS
        assert "(halMemAlloc+0x" in block_rows(path)[0]["Call Stack(C)"]


@pytest.fixture(scope="module")
def idle_file(shared_lab):
    tracer = shared_lab.attach(shared_lab.job(), flags=("--format", "db"))
    return tracer.stop().latest / "leaks_dump.db"


def test_4_the_rows_span_some_time_even_if_nothing_happened(run, idle_file):
    for path in (*run.files, idle_file):
        sql = "SELECT min(`Timestamp(ns)`), max(`Timestamp(ns)`) FROM leaks_dump"
        first, last = query(path, sql)[0]
        assert 0 < first < last < 2**63 - 1


def test_5_there_is_no_python_table_that_could_be_empty(run):
    for path in run.files:
        assert not query(path, "SELECT * FROM sqlite_master WHERE name LIKE 'python_trace%'")


def test_6_a_row_has_a_device_and_host_memory_is_cpu(run, idle_file):
    for path in run.files:
        assert {row["Device Id"] for row in block_rows(path)} == {"0", "cpu"}
    sql = "SELECT * FROM leaks_dump WHERE `Device Id` NOT IN ('N/A', 'host', '')"
    assert query(idle_file, sql)


def test_7_each_size_is_a_decimal_string_above_zero(run):
    for path in run.files:
        for row in block_rows(path):
            attributes = json.loads(row["Attr"])
            assert all(isinstance(value, str) for value in attributes.values())
            assert re.fullmatch(r"[1-9]\d*", attributes["size"])


def test_8_no_row_is_skipped_when_paired_without_the_process(run):
    assert len(run.files) == 2
    for path in run.files:
        rows, live = block_rows(path), set()
        assert len({row["Timestamp(ns)"] for row in rows}) == len(rows)
        for row in rows:
            assert re.fullmatch("0x[0-9a-f]{16}", row["Ptr"])
            assert (key_of(row) in live) == (row["Event"] == "FREE")
            live ^= {key_of(row)}


def test_9_the_curve_ends_at_the_jobs_own_live_bytes(run):
    curves = Counter()
    for path in run.files:
        for row in block_rows(path):
            size = int(json.loads(row["Attr"])["size"])
            curves[row["Process Id"], row["Device Id"]] += -size if row["Event"] == "FREE" else size
    assert curves == {
        (counts["pid"], "cpu" if book["device"] == "host" else str(book["device"])): book[
            "live_bytes"
        ]
        for counts in run.counts
        for book in counts["books"]
    }


def test_10_a_blocks_rows_are_found_by_the_text_of_its_id(run):
    for path in run.files:
        for row in block_rows(path):
            number = json.loads(row["Attr"])["allocation_id"]
            sql = "SELECT * FROM leaks_dump WHERE Attr LIKE ?"
            found = query(path, sql, f'%"allocation_id":"{number}"%')
            assert int(number) > 0 and {key_of(other) for other in found} == {key_of(row)}
            assert [other["Event"] for other in found] in (["MALLOC"], ["MALLOC", "FREE"])


def test_11_each_block_has_an_owner_for_the_breakdown(run):
    for path in run.files:
        for row in block_rows(path):
            assert row["Event Type"] in BREAKDOWN_TYPES
            if row["Event"] == "MALLOC":
                assert re.fullmatch(r"CANN@\w+", json.loads(row["Attr"])["owner"])


def test_12_what_insight_builds_is_left_to_it(run):
    for path in run.files:
        assert [row["name"] for row in query(path, "SELECT * FROM sqlite_master")] == ["leaks_dump"]
        assert query(path, "PRAGMA user_version")[0][0] == 0
        assert query(path, "PRAGMA integrity_check")[0][0] == "ok"
