"""The ways of tracing that are compared. Each has its own process, and any HAL is its own."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple, Optional

DEPTH = 30
TIMEOUT = 120
# Longer than either tracer's own timer, so that a backlog is sure to show as work.
IDLE_SECONDS = 0.11


class Kept(NamedTuple):
    events: int
    whole_stacks: Optional[int]


class Untraced:
    name = "untraced"
    has_reader = False

    def __init__(self, build, hal, folder):
        self.build, self.folder = build, folder
        self.hal = hal and Path(shutil.copy(hal, folder))
        self.log = folder / "tracer.log"
        self.pairs = 0
        self.tracer = None
        self.loop = subprocess.Popen(
            [*self.prefix(), build / "bench" / ("alloc_loop" if hal else "heap_loop")],
            env={"LD_LIBRARY_PATH": str(folder), "PATH": os.defpath},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def prefix(self):
        return []

    def command(self):
        return None

    def kept(self):
        return None

    def start(self):
        self.run(0)  # it has mapped the HAL once it answers
        command = self.command()
        if command is None:
            return
        with open(self.log, "wb") as log:
            self.tracer = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + TIMEOUT
        while "Tracing" not in self.log.read_text():
            if self.tracer.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{self.name} did not start:\n{self.log.read_text()}")
            time.sleep(0.05)

    def run(self, pairs):
        """Return the nanoseconds that the process took."""
        self.loop.stdin.write(b"%d\n" % pairs)
        self.pairs += pairs
        return next(int(line) for line in self.loop.stdout if line.strip().isdigit())

    def reader_pids(self):
        return [self.tracer.pid]

    def wait_until_idle(self):
        """A reader that is still catching up would slow down whichever variant comes next."""

        def seconds_worked():
            tasks = (Path(f"/proc/{pid}/task") for pid in self.reader_pids())
            threads = (thread for task in tasks for thread in task.glob("*/schedstat"))
            return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

        while self.has_reader:
            before = seconds_worked()
            time.sleep(IDLE_SECONDS)
            if seconds_worked() - before < IDLE_SECONDS / 50:
                return

    def stop(self):
        if self.tracer:
            self.tracer.send_signal(signal.SIGINT)
            self.tracer.wait(TIMEOUT)
        self.loop.stdin.close()
        self.loop.wait()


class Floor(Untraced):
    name = "floor (empty probes)"

    def command(self):
        program = self.build / "obj/tests/bench/floor.bpf.o"
        return [self.build / "bench/floor", program, self.hal, str(self.loop.pid)]


class Msleaks(Untraced):
    name = "msleaks-bpf"
    has_reader = True
    flags = ()

    def command(self):
        options = ["-p", str(self.loop.pid), "--format", "none", "-o", self.folder / "results"]
        return [self.build / "msleaks-bpf", *options, *self.flags]

    def kept(self):
        summary = json.loads((self.folder / "results/latest/summary.json").read_text())
        figures = ("allocations", "frees", "unmatched_frees")
        whole = (s for s in summary["sites"] if len(s["native"]) > DEPTH and not s["stack_cut"])
        return Kept(
            events=sum(book[figure] for book in summary["books"] for figure in figures),
            whole_stacks=sum(site["allocations"] for site in whole),
        )


class Bpftrace(Untraced):
    name = "bpftrace"
    has_reader = True

    def command(self):
        script = Path(__file__).with_name("trace.bt").read_text().replace(":HAL:", f":{self.hal}:")
        return ["bpftrace", "-p", str(self.loop.pid), "-e", script]

    def kept(self):
        events = whole_stacks = frames = 0
        with open(self.log, errors="replace") as log:
            for line in log:
                events += line.startswith(("alloc ", "free "))
                frames = frames + 1 if line.startswith((" ", "\t")) else 0
                whole_stacks += frames == DEPTH
        return Kept(events, whole_stacks)


class HostHeap(Msleaks):
    name = "--host-heap"
    flags = ("--host-heap",)


class MinimumSize(Msleaks):
    """The loop's blocks are below the minimum, so this is the cost of the traps alone."""

    name = "--min-size 4K"
    flags = ("--min-size", "4K")


class Heaptrack(Untraced):
    name = "heaptrack"
    has_reader = True

    def prefix(self):
        quietly = ("sh", "-c", 'exec "$@" 2>/dev/null', "sh")
        return [*quietly, shutil.which("heaptrack"), "-o", self.folder / "heaptrack"]

    def reader_pids(self):
        return Path(f"/proc/{self.loop.pid}/task/{self.loop.pid}/children").read_text().split()

    def kept(self):
        """A temporary block is one that was freed next. It does not say if a stack is whole."""
        (data,) = self.folder.glob("heaptrack.*")
        report = subprocess.run(["heaptrack_print", data], capture_output=True, text=True).stdout
        calls, temporary = (
            int(re.search(rf"^{label}: (\d+)", report, re.MULTILINE).group(1))
            for label in ("calls to allocation functions", "temporary memory allocations")
        )
        return Kept(calls + temporary, None)
