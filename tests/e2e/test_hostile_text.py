"""Whatever a mark, path or symbol holds, it stays text in every view and export."""

import csv
import gzip
import io
import json
import pickle
import re
import shutil
import sqlite3
import xml.etree.ElementTree as xml
from contextlib import closing

import pytest

pytestmark = pytest.mark.host_only

HOSTILE = b"=cmd|'\"<&>;,\x1b[2J\x07\r\xff\xef\xbf\xbf"
FORMATS = "csv,trace,db,leakdiag,snapshot,pprof,folded"


@pytest.fixture(scope="module")
def results(shared_lab):
    """The program's own name is hostile too."""
    program = shared_lab.path / HOSTILE.decode(errors="surrogateescape")
    shutil.copy(shared_lab.workload("job"), program)
    tracer = shared_lab.tracer(
        *("--format", FORMATS, "--call-stack", "c", "--", program), libraries=shared_lab.libraries
    )
    job = tracer.launched_job()
    job.do(f"mark-bytes {HOSTILE.hex()}", "keep 4096")
    job.exit()
    return tracer.finish()


def assert_plain(data):
    text = data if isinstance(data, str) else data.decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", text.replace("\r\n", "\n"))
    return text


def assert_no_formula(text):
    cells = [cell for row in csv.reader(io.StringIO(text), strict=True) for cell in row]
    assert not [cell for cell in cells if re.match(r"\s*([=+@]|-\D)", cell)]


def test_each_export_parses_and_keeps_the_text(results):
    def only(pattern):
        (path,) = results.folder.glob(pattern)
        return path

    assert_no_formula(assert_plain(only("dump/*.csv").read_bytes()))
    for path in (*results.folder.glob("trace/*"), only("summary_*")):
        json.loads(assert_plain(path.read_bytes()))
    log = xml.fromstring(assert_plain(only("leakdiag/*").read_bytes()))
    assert any("'\"<&>" in frame.get("dll") for frame in log.iter("FRAME"))
    assert re.fullmatch(r"[\w.-]+", only("leakdiag/*").name)
    for line in assert_plain(only("folded/hal_live_*").read_bytes()).splitlines():
        assert re.fullmatch(r"pid \d+ npu0(;[^;]+)+ \d+", line) and "<&>;" not in line
    assert pickle.loads(only("snapshot_*").read_bytes())["segments"]
    assert (
        b"\xff" not in re.search(rb"=cmd.{20}", gzip.decompress(only("*.gz").read_bytes()), re.S)[0]
    )
    with closing(sqlite3.connect(only("dump/*.db"))) as db:
        rows = db.execute("SELECT Name, Attr FROM leaks_dump").fetchall()
    assert HOSTILE.decode(errors="replace") in [name for name, _ in rows]
    assert all(isinstance(json.loads(attributes), dict) for _, attributes in rows)


def test_each_view_prints_only_text(shared_lab, results):
    listing = shared_lab.run_program("report", "--help").stdout.whole()
    views = re.findall(r"^  ([a-z-]+)  ", listing.partition("Views:")[2], re.MULTILINE)
    shown = ""
    for view in views:
        for notation, check in (
            ((), str),
            (("--json",), json.loads),
            (("--csv",), assert_no_formula),
        ):
            extra = ("--site", results.summary["sites"][0]["id"]) if view == "stack" else ()
            child = shared_lab.run_program(
                "report", results.folder, "--view", view, *notation, *extra
            )
            assert child.wait() in (0, 1, 2), view
            assert_plain(child.stderr.whole())
            if child.wait() == 0:
                check(assert_plain(child.stdout.whole()))
                shown += view + " " if "cmd|" in child.stdout.whole() else ""
    assert {"details", "libraries", "ranges", "persistent", "stack"} <= set(shown.split())
