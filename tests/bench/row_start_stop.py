"""Starting and stopping on a PyTorch job that is training all the while

A process of the stand-in HAL beside it adds the driver's probes. The perf back end
removes them one at a time, as every kernel before Linux 6.6 does.
"""

import csv
import random
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

from figures import print_table, print_target, require, spread
from jobs import HalJob, TorchJob
from tracers import Bpftrace, Msleaks, seconds_worked
from variants import is_installed

ROUNDS = 7
TRACING_SECONDS = 0.5
LULL_SECONDS = 6  # after which it has closed the symbols
IDLE_SECONDS = 5
TARGET_START_MS, TARGET_STOP_MS = 1000, 100
START, LAST_EVENT, REPORT, EXIT = STAGES = (
    "command to Tracing",
    "Ctrl-C to last event",
    "to report",
    "to exit",
)


@contextmanager
def training(job):
    enough = threading.Event()

    def train():
        while not enough.is_set():
            job.run(1)

    trainer = threading.Thread(target=train)
    trainer.start()
    try:
        yield
    finally:
        enough.set()
        trainer.join()


def interrupt_later(tracer):
    time.sleep(TRACING_SECONDS)
    interrupted = time.time()
    tracer.interrupt()
    return interrupted


def time_ours(build, scratch, jobs, *flags):
    tracer = Msleaks(build, scratch, jobs, *flags, formats=None)
    interrupted = interrupt_later(tracer)
    tracer.wait_for(lambda: tracer.output.stat().st_size)
    reported = time.time()
    tracer.wait()
    exited = time.time()

    require(tracer.kept(python=True).whole_stacks, "msleaks-bpf saw no tensor")
    with open(tracer.results / "leaks_dump.csv") as dump:
        rows = (row for row in csv.DictReader(dump) if row["Event"] in ("MALLOC", "FREE"))
        last = max(int(row["Timestamp(ns)"]) for row in rows) / 1e9
    ends = {LAST_EVENT: last, REPORT: reported, EXIT: exited}
    return {START: tracer.seconds_to_start, **{s: end - interrupted for s, end in ends.items()}}


def time_bpftrace(scratch, job):
    """It drops what it had not printed by Ctrl-C, so the time of its last event tells nothing."""
    tracer = Bpftrace(scratch, job, "torch.bt")
    interrupted = interrupt_later(tracer)
    tracer.wait()
    exited = time.time()
    require(tracer.kept().events, "bpftrace saw no tensor")
    return {START: tracer.seconds_to_start, EXIT: exited - interrupted}


def print_cost_at_rest(build, scratch, job):
    with Msleaks(build, scratch, [job]) as tracer:
        job.run(2)
        tracer.wait_until_idle()
        at_first = tracer.megabytes()
        time.sleep(LULL_SECONDS)
        worked = seconds_worked(tracer.pid)
        time.sleep(IDLE_SECONDS)
        percent = 100 * (seconds_worked(tracer.pid) - worked) / IDLE_SECONDS
        later = tracer.megabytes()
    print(f"  While the job rests, msleaks-bpf takes {percent:.2f}% of a core.")
    print(f"  Once the stacks are named, it holds {at_first}.")
    print(f"  After a lull in new frames: {later}.")


def measure(build, scratch, rounds):
    with TorchJob() as job, HalJob(build, scratch, "alloc_loop") as hal:
        timers = {
            "msleaks-bpf": lambda: time_ours(build, scratch, [job]),
            "with a HAL": lambda: time_ours(build, scratch, [job, hal]),
            "and --backend perf": lambda: time_ours(build, scratch, [job, hal], "--backend=perf"),
        }
        if is_installed("bpftrace"):
            timers["bpftrace"] = lambda: time_bpftrace(scratch, job)
        times = {name: defaultdict(list) for name in timers}
        with training(job):
            for _ in range(rounds):
                for name in random.sample(list(timers), len(timers)):
                    for stage, seconds in timers[name]().items():
                        times[name][stage].append(1000 * seconds)
        print_table(
            ("ms", *STAGES),
            *(
                (name, *(spread(t[s], 0) if t[s] else "" for s in STAGES))
                for name, t in times.items()
            ),
        )
        print_cost_at_rest(build, scratch, job)

    latest = max(last for stages in times.values() for last in stages[LAST_EVENT])
    print(f"  The latest event of any round is {latest:.0f} ms from Ctrl-C.")
    print_target("Tracing in under 1 s", median(times["msleaks-bpf"][START]) < TARGET_START_MS)
    print_target(f"events stop within {TARGET_STOP_MS} ms", latest <= TARGET_STOP_MS)
