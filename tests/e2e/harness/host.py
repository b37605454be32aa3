"""What the tests of host memory share."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from .job import Job
from .results import Results

MIB = 1 << 20
ALLOCATORS = {"glibc": None, "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}
QUIET = ("--format", "none")


def require_program(name):
    if not shutil.which(name):
        pytest.skip(f"NOT TESTED: {name} is missing; run scripts/install-deps.sh test")
    return name


def require_library(name):
    found = [*Path("/usr/lib").glob(f"*-linux-gnu/{name}"), *Path("/usr/lib64").glob(name)]
    if not found:
        pytest.skip(f"NOT TESTED: {name} is missing; run scripts/install-deps.sh test")
    return found[0]


def preloading(allocator):
    library = ALLOCATORS[allocator]
    return {"LD_PRELOAD": str(require_library(library))} if library else {}


def heap_job(lab, allocator="glibc"):
    return Job(lab.start(lab.workload("heap_job"), environment=preloading(allocator)))


def written(tracer):
    """The results, without waiting for the kernel to remove the probes."""
    tracer.until_written()
    assert (tracer.folder / "latest/summary.json").exists(), tracer.child.stderr.text
    return Results(tracer.folder, tracer.child)


def stop(tracer):
    tracer.child.signal(signal.SIGINT)
    return written(tracer)


def view(lab, results, name, table, *flags):
    return json.loads(lab.output("report", results.folder, "--view", name, "--json", *flags))[table]


def status_of(pid, field, tid=None):
    text = Path(f"/proc/{pid}/task/{tid or pid}/status").read_text()
    return re.search(rf"^{field}:\s*(\S+)", text, re.MULTILINE).group(1)


def thread_states(pid):
    threads = sorted(int(path.name) for path in Path(f"/proc/{pid}/task").iterdir())
    return "".join(status_of(pid, "State", tid) for tid in threads)
