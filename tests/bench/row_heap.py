"""One malloc and free of 64 bytes, 30 frames deep"""

import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

from figures import print_table, require, share
from jobs import HeapJob
from row_hal import PAIRS, microseconds, shares_kept
from tracers import Msleaks, wait_until_idle
from variants import Variant, is_installed, take_turns

ROUNDS = 30


class Heaptrack:
    """It is preloaded, so it starts the job."""

    def __init__(self, build, scratch):
        self.scratch = scratch
        quietly = ("sh", "-c", 'exec "$@" 2>/dev/null', "sh")
        self.job = HeapJob(build, *quietly, shutil.which("heaptrack"), "-o", scratch / "heaptrack")

    def wait_until_idle(self):
        pid = self.job.pid
        wait_until_idle(*Path(f"/proc/{pid}/task/{pid}/children").read_text().split())

    def events(self):
        """A temporary block is one that was freed next."""
        (data,) = self.scratch.glob("heaptrack.*")
        report = subprocess.run(["heaptrack_print", data], capture_output=True, text=True).stdout
        return sum(
            int(re.search(rf"^{label}: (\d+)", report, re.MULTILINE).group(1))
            for label in ("calls to allocation functions", "temporary memory allocations")
        )


def measure(build, scratch, rounds):
    with ExitStack() as running:

        def add(*flags):
            job = running.enter_context(HeapJob(build))
            tracer = flags and running.enter_context(Msleaks(build, scratch, [job], *flags))
            return Variant(" ".join(flags) or "untraced", job, tracer)

        # The loop's blocks are below the minimum, so the last is the cost of the traps alone.
        untraced, whole, traps = add(), add("--host-heap"), add("--min-size", "4K")
        peers = []
        if is_installed("heaptrack"):
            heaptrack = Heaptrack(build, scratch)
            peers.append(Variant("heaptrack", running.enter_context(heaptrack.job), heaptrack))
        take_turns([untraced, whole, traps, *peers], rounds, PAIRS)

    whole.tracer.require_accounted_for(2 * whole.units)
    require(not traps.tracer.kept().whole_stacks, "--min-size let small blocks through")
    print_table(
        ("", "us per pair", "events", "whole stacks"),
        (untraced.name, microseconds(untraced)),
        (whole.name, microseconds(whole), *shares_kept(whole)),
        (traps.name, microseconds(traps)),
        *((v.name, microseconds(v), share(v.tracer.events(), 2 * v.units)) for v in peers),
    )
