"""What the fault tests share. `make test-faults` runs them with their full counts."""

import contextlib
import ctypes
import json
import os
import platform
import re
import shutil
import struct
from pathlib import Path

from . import build
from .child import poll
from .host import status_of
from .job import Job
from .results import Results

PERCENT = int(os.environ.get("MSLEAKS_FAULT_PERCENT", 0))
SEED = os.environ.get("MSLEAKS_SEED", "1")

# What the busy job does inside the HAL: see tests/workloads/faults/busy.h.
SIGNALS, JUMPS, SWITCHES = range(3)
TICK_DEVICE = 2

_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
_GET_NEXT_ID = {"prog": 11, "map": 12, "link": 31}


def times(usually, fully):
    return max(usually, fully * PERCENT // 100)


def first(usually, cases):
    return list(cases)[: times(usually, len(cases))]


def busy_python(lab):
    """The command that runs the busy job inside an interpreter."""
    if not (lab.libraries / "libbusy.so").exists():
        shutil.copy(build.WORKLOADS / "libbusy.so", lab.libraries)
    return ["/usr/bin/python3", "-B", build.TESTS / "workloads/faults/busy.py"]


def set_going(job, pause_us=5000, daring=JUMPS):
    job.do("wait 2", f"start {pause_us} {daring}")
    return job


def untraced_output(lab, daring=JUMPS):
    job = set_going(lab.job("busy"), daring=daring)
    output = job.do("stop")
    job.exit()
    return output


def assert_threaded_books_equal(results, counts):
    """A block counts from its call's return to the entry of its free, so a peak can be lower."""
    peaks = {book["device"]: book["peak_bytes"] for book in results.books(counts["pid"])}
    books = [
        dict(book, peak_bytes=min(book["peak_bytes"], peaks.get(book["device"], 0)))
        for book in counts["books"]
    ]
    results.assert_books_equal(dict(counts, books=books))


def children_of(pid):
    with contextlib.suppress(FileNotFoundError):
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return [int(child) for path in lists for child in path.read_text().split()]
    return []


def has_ended(pid):
    try:
        return status_of(pid, "State") in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return True


def changed_code(pid):
    """The files whose code in the process's memory differs from that on disk."""
    changed = set()
    regions = re.findall(
        r"^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*)$", Path(f"/proc/{pid}/maps").read_text(), re.M
    )
    assert regions, "the process has ended"
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for start, end, offset, path in regions:
            with open(path, "rb", 0) as file:
                code = os.pread(file.fileno(), int(end, 16) - int(start, 16), int(offset, 16))
            if code != os.pread(memory.fileno(), len(code), int(start, 16)):
                changed.add(Path(path).name)
    return changed


def bpf_objects_of(pid):
    """The kinds and ids of the programs, maps and links that a process holds."""
    found = set()
    for path in Path(f"/proc/{pid}/fdinfo").glob("*"):
        with contextlib.suppress(OSError):
            found |= set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", path.read_text(), re.M))
    return found


def bpf_object_exists(kind, number):
    attributes = ctypes.create_string_buffer(struct.pack("III", int(number) - 1, 0, 0), 12)
    failed = ctypes.CDLL(None).syscall(_BPF, _GET_NEXT_ID[kind], attributes, 12)
    return not failed and struct.unpack("III", attributes)[1] == int(number)


def assert_nothing_attached(pid, bpf_objects=()):
    """The kernel frees BPF objects a little after their last descriptor."""
    poll(lambda: not any(bpf_object_exists(*each) for each in bpf_objects), "BPF objects to go")
    assert changed_code(pid) == set()
    poll(lambda: status_of(pid, "TracerPid") == "0", "the job to be let go")


def reported(lab, path, prefix=()):
    """The results that `report` gives of a capture or folder."""
    child = lab.start(*prefix, build.PROGRAM, "report", "--json", path)
    assert child.wait() == 0, child.stderr.whole()
    results = Results(Path(path), child)
    results.summary = json.loads(child.stdout.whole())
    return results


class SmallDisk:
    """A tmpfs that only commands started with `prefix` see. The test sees it at `outside`."""

    def __init__(self, lab, size):
        self._lab = lab
        self.path = lab.folder("disk")
        script = f'mount -t tmpfs -o size={size} none "$0" && echo mounted && read -r _'
        holder = lab.start("unshare", "-m", "--propagation=private", "sh", "-c", script, self.path)
        holder.stdout.expect("mounted")
        self.prefix = ("nsenter", "--mount", "--target", holder.pid)
        self.outside = Path(f"/proc/{holder.pid}/root{self.path}")

    def leave_room(self, size):
        with open(self.outside / "filler", "wb") as filler:
            space = os.statvfs(self.outside)
            os.posix_fallocate(filler.fileno(), 0, space.f_bavail * space.f_bsize - size)


def job_in_own_namespace(lab, command):
    """Return the job, with the pid that we know it by, and a prefix that enters its namespace."""
    own = ("unshare", "--pid", "--mount-proc", "--kill-child")
    job = Job(lab.start(*own, *command, libraries=lab.libraries))
    (job.pid,) = children_of(job.child.pid)
    return job, ("nsenter", "--pid", "--mount", "--target", job.pid)
