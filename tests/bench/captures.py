"""Made-up captures of a training loop, and what reading one costs."""

import json
import resource
import subprocess
from typing import NamedTuple

from figures import require
from tracers import new_folder


class Cost(NamedTuple):
    seconds: float  # of processor time: every reader here has one thread, and its file is cached
    peak_bytes: int
    output: str


def seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(*command):
    # A child's own peak would include that of this process, from before its exec.
    timed = ["time", "--format=%M", *map(str, command)]
    began = seconds_of_children()
    result = subprocess.run(timed, capture_output=True, text=True, check=False)
    seconds = seconds_of_children() - began
    require(result.returncode == 0, f"{command[0]} failed:\n{result.stderr}")
    return Cost(seconds, 1024 * int(result.stderr.split()[-1]), result.stdout)


class Training:
    """make_training.c describes the arguments."""

    def __init__(
        self, build, scratch, events, live=10_000, tensors=1000, marks="optimizer", on="npu"
    ):
        self.program, self.path = build / "msleaks-bpf", new_folder(scratch) / "training.mslk"
        maker = build / "bench/make_training"
        self.made = json.loads(cost_of(maker, self.path, events, live, tensors, marks, on).output)
        self.events, self.marks = self.made["events"], marks

    def report(self):
        cost = cost_of(self.program, "report", "--json", self.path)
        summary = json.loads(cost.output)
        (book,) = (book for book in summary["books"] if book["layer"] != "hal")
        for figure in ("allocations", "frees", "live_bytes", "peak_bytes"):
            require(book[figure] == self.made[figure], f"the report has the wrong {figure}")
        if self.marks != "none":
            require(summary["steps"]["count"] == self.made["steps"], "the report missed steps")
        return cost
