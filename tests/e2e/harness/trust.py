"""What the kernel says of who read a file, and of a process's rights."""

import contextlib
import ctypes
import os
import re
from pathlib import Path

from .lab import NOBODY

AS_IF_SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}
STRANGER = 4343
IN_ACCESS = 1
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000

libc = ctypes.CDLL(None, use_errno=True)


def plant_link(link, destination, owner):
    link.symlink_to(destination)
    os.lchown(link, owner, owner)


class Tripwire:
    """Notices any read of a file from now on, by whatever name."""

    def __init__(self, path):
        self._events = open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", 0)
        assert libc.inotify_add_watch(self._events.fileno(), bytes(path), IN_ACCESS) > 0

    def was_read(self):
        with self._events:
            return bool(self._events.read(4096))


def rights_of_threads(pid):
    """A set with one (uids, gids, groups, capabilities, no new privileges) if all agree."""
    rights = set()
    for path in Path(f"/proc/{pid}/task").glob("*/status"):
        with contextlib.suppress(OSError):
            fields = dict(re.findall(r"^(\w+):(.*)", path.read_text(), re.M))
            ids = (frozenset(map(int, fields[name].split())) for name in ("Uid", "Gid", "Groups"))
            capabilities = 0
            for name in ("CapInh", "CapPrm", "CapEff", "CapAmb"):
                capabilities |= int(fields[name], 16)
            rights.add((*ids, capabilities, int(fields["NoNewPrivs"])))
    return rights


@contextlib.contextmanager
def blocked_stdout(lab):
    """Gives a prefix whose command cannot write to stdout until the block ends."""
    fifo = lab.path / "stdout"
    os.mkfifo(fifo)
    fd = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(fd, b"\n" * 4096)
    yield ("sh", "-c", 'exec "$@" > "$0"', fifo)
    lab.start("cat", fifo).stdout.expect("\n")
    os.close(fd)


@contextlib.contextmanager
def held_thread(tid):
    """Like one in a long system call, it runs no signal handler meanwhile."""
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        assert libc.ptrace(request, tid, None, None) == 0
    os.waitpid(tid, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        libc.ptrace(PTRACE_DETACH, tid, None, None)
