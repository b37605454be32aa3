"""Inputs past a limit of docs/limits.md are refused by name, with little memory and time."""

import pickle
import re
import sqlite3
import struct
from contextlib import closing

import pytest

from harness import build, hotspots
from harness.inputs import COLUMNS, Dump

pytestmark = pytest.mark.host_only

MIB = 1 << 20
CAPS = ("prlimit", f"--as={512 * MIB}", f"--fsize={1024 * MIB}", "--cpu=30")
LONG_NAME = "f" * 60000
PAGE = 512


@pytest.fixture
def lab(unprivileged_lab):
    return unprivileged_lab


def assert_refused(lab, pattern, *arguments):
    child = lab.start(*CAPS, build.PROGRAM, *arguments)
    assert (child.wait(), child.stdout.whole()) == (1, ""), child.stderr.whole()
    assert re.search(pattern, child.stderr.whole())


def written(lab, name, content):
    (lab.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return lab.path / name


def test_a_line_that_never_ends(lab):
    with open(lab.path / "sparse.csv", "w") as file:
        file.write(Dump().text())
        file.truncate(100 << 30)
    assert_refused(lab, r"a line of over 16 MiB \(line 2\)", "report", "sparse.csv")


def test_a_quote_that_never_closes(lab):
    text = Dump().text() + '1,MSTX,Mark,"x\n' + ("y" * 1000 + '""\n') * 17000
    path = written(lab, "open.csv", text)
    assert_refused(lab, "row 2: a quote is still open after 16 MiB", "report", path)


def test_a_huge_attr(lab):
    dump = Dump().malloc(4096, 8, attr={"owner": "\\x3a" * (MIB // 4)})
    assert_refused(lab, "Attr.*over 1 MiB", "report", dump.csv(lab.path / "attr.csv"))


def database(lab, script):
    with closing(sqlite3.connect(lab.path / "dump.db")) as connection:
        connection.executescript(f"PRAGMA page_size = {PAGE}; {script}")
    return lab.path / "dump.db"


def table(rows, last_column=""):
    """Without the stack columns."""
    names = ",".join(f'"{name}"' for name in COLUMNS[:10])
    return f"""
        CREATE TABLE leaks_dump ({names} {last_column});
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
        INSERT INTO leaks_dump ({names})
        SELECT i, 'MSTX', 'Mark', 'a', i, 1, 1, 0, 'N/A', '' FROM n;
    """


ENDLESS_VIEW = """
    CREATE VIEW leaks_dump AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)
    SELECT * FROM n;
"""
DISGUISE = "PRAGMA writable_schema = ON; UPDATE sqlite_master SET type = 'table';"
SCRIPTS = {
    "has no table leaks_dump": ENDLESS_VIEW,
    "malformed database schema": ENDLESS_VIEW + DISGUISE,
    "no such module": "CREATE VIRTUAL TABLE leaks_dump USING fts5(ID);",
    "a column that is computed": table(1, ", x AS (hex(zeroblob(1000000)))"),
    "a cell of over 16 MiB": table(1) + f"UPDATE leaks_dump SET Name = zeroblob({17 * MIB});",
    "more text than a file of its size": table(6000)
    + f"ALTER TABLE leaks_dump ADD \"{COLUMNS[10]}\" DEFAULT '{LONG_NAME}';",
}


@pytest.mark.parametrize("message", SCRIPTS)
def test_a_schema_is_never_run(lab, message):
    assert_refused(lab, message, "report", database(lab, SCRIPTS[message]))


def test_pages_that_are_linked_many_times(lab):
    """Each of 8 inner pages has the next as all its 41 children, for 41 ** 8 rows in 5 KiB."""
    data = database(lab, table(1)).read_bytes()
    assert len(data) == 2 * PAGE
    pages = [data[:28] + struct.pack(">I", 10) + data[32:PAGE]]
    for child in range(3, 11):
        cell = struct.pack(">IB", child, 1)
        head = struct.pack(">BHHHBI", 5, 0, 40, PAGE - len(cell), 0, child)
        pointers = struct.pack(">H", PAGE - len(cell)) * 40
        pages.append((head + pointers).ljust(PAGE - len(cell), b"\0") + cell)
    path = written(lab, "linked.db", b"".join(pages) + data[PAGE:])
    assert_refused(lab, "more rows than a file of its size", "report", path)


def test_a_journal_cannot_have_another_file_deleted(lab):
    """SQLite deletes the super-journal that a rolled-back journal names."""
    path, other = database(lab, table(1)), written(lab, "other", "keep me")
    magic, name = bytes.fromhex("d9d505f920a163d7"), bytes(other)
    head = (magic + struct.pack(">5I", 0, 0, 2, PAGE, PAGE)).ljust(PAGE, b"\0")
    tail = struct.pack(">I", (1 << 30) // PAGE + 1) + name
    written(lab, "dump.db-journal", head + tail + struct.pack(">2I", len(name), sum(name)) + magic)
    assert_refused(lab, "names another file", "report", path)
    assert other.read_text() == "keep me"


def snapshot(lab, stacks):
    """Each stack allocates a block and frees it."""
    trace = [
        {"action": action, "addr": 4096, "size": 512, "frames": frames}
        for frames in stacks
        for action in ("alloc", "free_completed")
    ]
    return written(lab, "a.pickle", pickle.dumps({"segments": [], "device_traces": [trace]}))


def frame(line=1, name=LONG_NAME):
    return {"name": name, "filename": "a.py", "line": line}


def test_frames_that_share_a_name(lab):
    path = snapshot(lab, [[frame(line) for line in range(20000)]])
    assert_refused(lab, "its frames repeat names", "report", path)


def test_a_stack_that_repeats_a_frame(lab):
    path = snapshot(lab, [[frame()] * 60000])
    assert_refused(lab, "a stack of over 32.0 MiB", "report", "--json", path)


def test_stacks_that_share_frames(lab):
    shared = frame()
    path = snapshot(lab, [[shared] * depth for depth in range(1, 500)])
    assert_refused(lab, "sites whose stacks come to over", "report", "--json", path)


@pytest.mark.parametrize("kind", ("csv", "db"))
def test_rows_that_share_a_stack(lab, kind):
    path = snapshot(lab, [[frame(name="f" * 4000)] * 1000] * 200)
    command = ("export", path, "--format", kind, "--call-stack", "python:1000", "-o", "out")
    assert_refused(lab, f"--format {kind} passes", *command)
    assert not [path for path in (lab.path / "out").rglob("*") if path.is_file()]


def test_lists_that_double_at_each_level_are_not_expanded(lab):
    nest = []
    for _ in range(100):
        nest = [nest, nest]
    path = written(lab, "nest.pickle", pickle.dumps({"segments": nest}))
    assert_refused(lab, "not a PyTorch memory snapshot", "report", path)


@pytest.mark.parametrize("cores, files, lines", [(1000, 1, 0), (1, 1000, 0), (1, 1, 5000)])
def test_rows_of_a_bin_that_are_shown_many_times(lab, cores, files, lines):
    names = [str(core) for core in range(cores)]
    rows = [{"Line": 1, "Address Range": [["0x0", "0xffff"]]}] + [{"Line": 1}] * lines
    by_line = {"Cores": names, "Files": [{"Source": "a.c", "Lines": rows}] * files}
    code = {"Cores": names, "Instructions": [{"Address": hex(n)} for n in range(5000)]}
    blocks = (
        hotspots.pack(hotspots.SOURCE, b"x" * 100000, "a.c"),
        hotspots.pack(hotspots.LINES, by_line),
        hotspots.pack(hotspots.INSTRUCTIONS, code),
    )
    path = written(lab, "a.bin", b"".join(blocks))
    assert_refused(lab, "its rows, for each core, pass the limit", "hotspots", "--json", path)


def test_a_summary_of_too_many_values(lab):
    path = written(lab, "summary.json", '{"sites":[' + "0," * 16000000 + "0]}")
    assert_refused(lab, "too large to read as a summary", "compare", path, path)
