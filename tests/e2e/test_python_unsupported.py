"""Interpreters whose frames cannot be read get a notice, and never guessed frames."""

import ctypes
import shutil
import sys
from pathlib import Path

import pytest

from harness import pythons
from harness.pythons import Python, site_of
from harness.results import assert_calls

pytestmark = pytest.mark.host_only

FUTURE = "3.99"


def place_of_version():
    """The file that holds this interpreter's Py_Version, and the offset there."""
    if sys.version_info < (3, 11):
        pytest.skip("NOT TESTED: the system's Python is older than 3.11")
    address = ctypes.addressof(ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version"))
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, _, offset, *_, path = line.split()
        start, end = (int(bound, 16) for bound in span.split("-"))
        if start <= address < end:
            return path, address - start + int(offset, 16)


def python_from_the_future(lab):
    """A copy of the system's that differs only in its version, so a guess would look right."""
    path, offset = place_of_version()
    copy = Path(shutil.copy(path, lab.folder("future")))
    with open(copy, "r+b") as stream:
        stream.seek(offset)
        stream.write(bytes(ctypes.c_ulong(3 << 24 | 99 << 16 | 0xF0)))
    python = Python(lab)
    python.words = [lab.workload("embed_python"), copy] if ".so" in copy.name else [copy]
    return python


@pytest.mark.parametrize("way", ["launched", "attached"])
@pytest.mark.parametrize("name", [FUTURE, *pythons.UNSUPPORTED_CHOICES])
def test_there_is_one_notice_and_native_stacks_are_kept(lab, name, way):
    python = python_from_the_future(lab) if name == FUTURE else Python(lab, name)
    tracer, job = python.record("stacks.py", way)
    (callback,) = job.do("run shapes callback_through_c")
    (forked,) = job.do("run workers forked_child")
    job.exit()
    results = tracer.finish()

    (notice,) = results.summary["notices"]
    assert "Python" in notice
    assert ("free-threaded" if "3.14t" in name else "3.8 to 3.14") in notice
    assert [site["python"] for site in results.summary["sites"]] == [None, None]
    assert_calls(site_of(results, callback), "halMemAlloc", "rtMalloc", "call_back")
    assert "_PyEval_EvalFrameDefault" in [f["function"] for f in site_of(results, forked)["native"]]
