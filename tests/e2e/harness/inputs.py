"""Dumps in the vendor's format, made up for the tests, and ways to read any input."""

import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from . import build

COLUMNS = (
    "ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr,"
    "Call Stack(Python),Call Stack(C)"
).split(",")
EPOCH = 1764753365728889761
TICK = 1234567


def sample(name):
    folder = Path(os.environ.get("MSLEAKS_SAMPLES") or build.TESTS.parents[1] / "shared/samples")
    if not (folder / name).exists():
        pytest.skip(f"NOT TESTED: the vendor's {name} is not in $MSLEAKS_SAMPLES")
    return folder / name


class Dump:
    """Its rows are lists of cells. Like the vendor's, its CSV never doubles a quote."""

    def __init__(self, pid=41, start=EPOCH):
        self.pid, self.time, self.rows = pid, start, []

    def add(self, event, kind, name="N/A", device=0, ptr="N/A", attr=(), python="", c="", tid=7):
        self.time += TICK
        if event == "MSTX":
            name = f'"{name}"'
        python, c = (f'"{stack}"' if stack else "" for stack in (python, c))
        cells = [len(self.rows) + 1, event, kind, name, self.time, self.pid, tid, device, ptr]
        self.rows.append(cells + [dict(attr), python, c])
        return self

    def block(self, event, address, size, kind="PTA", attr=(), **cells):
        ptr = f"0x{address:016x}"
        attr = {"addr": ptr, "size": size, **dict(attr)}
        return self.add(event, kind, ptr=ptr, attr=attr, **cells)

    def malloc(self, *arguments, **cells):
        return self.block("MALLOC", *arguments, **cells)

    def free(self, *arguments, **cells):
        return self.block("FREE", *arguments, **cells)

    def text(self, columns=COLUMNS):
        def spell(cell):
            if not isinstance(cell, dict):
                return str(cell)
            return '"{%s}"' % ",".join(f"{k}:{v}" for k, v in cell.items()) if cell else ""

        rows = [columns] + [row[: len(columns)] for row in self.rows]
        return "".join(",".join(map(spell, row)) + "\n" for row in rows)

    def csv(self, path, columns=COLUMNS):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(columns), encoding="utf-8")
        return path

    def insert(self, connection, table="leaks_dump"):
        names = ",".join(f'"{name}"' for name in COLUMNS)
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({names})")
        for row in self.rows:
            attr = json.dumps({key: str(value) for key, value in row[9].items()})
            cells = row[:9] + [attr] + row[10:]
            connection.execute(f"INSERT INTO {table} VALUES ({','.join('?' * 12)})", cells)
        connection.commit()

    def db(self, path, table="leaks_dump"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as connection:
            self.insert(connection, table)
        return path


def report(lab, *arguments):
    return json.loads(lab.output("report", "--json", *arguments))


def assert_refused(lab, pattern, *arguments):
    child = lab.run_program("report", *arguments)
    assert (child.wait(), child.stdout.whole()) == (1, "")
    (line,) = child.stderr.whole().splitlines()
    assert re.search(pattern, line), line


def books(summary, *keys):
    keys = keys or ("pid", "device", "layer", "live_bytes")
    return sorted((tuple(book[key] for key in keys) for book in summary["books"]), key=str)


def notices(summary):
    return json.dumps(summary["notices"])


def export(lab, kind, *arguments):
    """The files that were written."""
    folder = lab.path / f"export{len(list(lab.path.glob('export*')))}"
    printed = lab.output("export", *arguments, "--format", kind, "-o", folder)
    return [Path(line) for line in printed.splitlines()]
