"""The tracers that are compared. Each is tracing once it is made, and counts what it saw."""

import json
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Optional

from figures import require
from jobs import HERE

TIMEOUT = 120
LOOK_SECONDS = 0.002
# Longer than any tracer's own timer, so that a backlog is sure to show as work.
IDLE_SECONDS = 0.11
# What is measured beside the default settings.
OTHER_MODES = (("--no-shortcuts",), ("--sample-stacks", "1M"))


class Kept(NamedTuple):
    events: int
    whole_stacks: Optional[int] = None


def new_folder(scratch):
    return Path(tempfile.mkdtemp(dir=scratch))


def seconds_worked(*pids):
    threads = (thread for pid in pids for thread in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def wait_until_idle(*pids):
    """A reader that is still catching up would slow down whatever is measured next."""
    deadline = time.monotonic() + TIMEOUT
    while pids:
        before = seconds_worked(*pids)
        time.sleep(IDLE_SECONDS)
        if seconds_worked(*pids) - before < IDLE_SECONDS / 50:
            return
        require(time.monotonic() < deadline, "a tracer is busy although its job is not")


class Tracer:
    def __init__(self, folder, *command):
        self.output, self.log = folder / "stdout", folder / "stderr"
        with open(self.output, "wb") as output, open(self.log, "wb") as log:
            began = time.monotonic()
            self.process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )
        self.pid = self.process.pid
        self.wait_for(lambda: "Tracing" in self.log.read_text() + self.output.read_text())
        self.seconds_to_start = time.monotonic() - began

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def wait_for(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while True:
            is_over = self.process.poll() is not None or time.monotonic() > deadline
            if condition():
                return
            if is_over:
                self.process.kill()
                raise SystemExit(f"{self.process.args[0]} failed:\n{self.log.read_text()}")
            time.sleep(LOOK_SECONDS)

    def wait_until_idle(self):
        wait_until_idle(self.pid)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def wait(self):
        self.wait_for(lambda: self.process.returncode == 0)

    def stop(self):
        self.interrupt()
        self.wait()


class Floor(Tracer):
    """Empty probes on the functions. One that ends in %return gets a return probe."""

    def __init__(self, build, scratch, job, *functions):
        program = build / "obj/tests/bench/floor.bpf.o"
        command = build / "bench/floor", program, job.library, job.pid, *functions
        super().__init__(new_folder(scratch), *command)

    def wait_until_idle(self):
        pass

    def hits(self):
        return int(self.output.read_text().split()[-1])


class Msleaks(Tracer):
    def __init__(self, build, scratch, jobs, *flags, formats="none"):
        folder = new_folder(scratch)
        self.results = folder / "latest"
        pids = ",".join(str(job.pid) for job in jobs)
        options = ["-p", pids, "-o", folder, *(["--format", formats] if formats else []), *flags]
        super().__init__(folder, build / "msleaks-bpf", *options)

    def summary(self):
        return json.loads((self.results / "summary.json").read_text())

    def kept(self, least_depth=1, python=False):
        def is_whole(site):
            is_native_whole = len(site["native"]) >= least_depth and not site["stack_cut"]
            return is_native_whole and (not python or site["python_status"] == "whole")

        summary = self.summary()
        figures = ("allocations", "frees", "unmatched_frees")
        return Kept(
            events=sum(book[figure] for book in summary["books"] for figure in figures),
            whole_stacks=sum(site["allocations"] for site in summary["sites"] if is_whole(site)),
        )

    def require_accounted_for(self, events):
        """Each of the job's events is in the books or is counted as lost."""
        seen, lost = self.kept().events, self.summary()["lost"]["events"]
        require(seen + lost == events, f"of {events} events, {seen} were seen and {lost} lost")

    def megabytes(self):
        """Its own memory and its BPF maps. Resident memory would count the ring twice."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        own = int(re.search(r"RssAnon:\s*(\d+)", status).group(1)) * 1024
        maps = {}
        for descriptor in Path(f"/proc/{self.pid}/fdinfo").iterdir():
            with suppress(FileNotFoundError):  # it opens files in /proc now and then
                fields = dict(
                    re.findall(r"^(map_id|memlock):\s*(\d+)", descriptor.read_text(), re.M)
                )
                if "map_id" in fields:
                    maps[fields["map_id"]] = int(fields["memlock"])
        return f"{own / 1e6:.0f} MB of its own, and {sum(maps.values()) / 1e6:.0f} MB of BPF maps"


class Bpftrace(Tracer):
    def __init__(self, scratch, job, script):
        text = (HERE / script).read_text().replace(":LIBRARY:", f":{job.library}:")
        super().__init__(new_folder(scratch), "bpftrace", "-p", job.pid, "-e", text)

    def kept(self, least_depth=1):
        events = whole_stacks = frames = 0
        with open(self.output, errors="replace") as output:
            for line in output:
                events += line.startswith(("alloc ", "free "))
                frames = frames + 1 if line.startswith((" ", "\t")) else 0
                whole_stacks += frames == least_depth
        return Kept(events, whole_stacks)
