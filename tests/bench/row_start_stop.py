"""Starting and stopping on a PyTorch job that is training all the while"""

import csv
import random
import re
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

from figures import print_table, print_target, require, spread
from jobs import TorchJob
from tracers import Bpftrace, Msleaks, seconds_worked
from variants import is_installed

ROUNDS = 10
TRACING_SECONDS = 0.5
LULL_SECONDS = 6  # after which it has closed the symbols
IDLE_SECONDS = 5
TARGET_START_MS, TARGET_STOP_MS = 1000, 100
START, LAST_EVENT, REPORT, EXIT = STAGES = (
    "From the command to Tracing",
    "From Ctrl-C to the last event",
    "From Ctrl-C to the report",
    "From Ctrl-C to the exit, with the probes gone",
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


def interrupt_later(tracer, clock):
    time.sleep(TRACING_SECONDS)
    interrupted = time.clock_gettime(clock)
    tracer.interrupt()
    return interrupted


def time_ours(build, scratch, job):
    tracer = Msleaks(build, scratch, [job], formats=None)
    interrupted = interrupt_later(tracer, time.CLOCK_REALTIME)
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


def time_bpftrace(_, scratch, job):
    """What it had not read by Ctrl-C it may never print, so its last event can be earlier."""
    tracer = Bpftrace(scratch, job, "torch.bt")
    interrupted = interrupt_later(tracer, time.CLOCK_BOOTTIME)
    tracer.wait()
    exited = time.clock_gettime(time.CLOCK_BOOTTIME)

    times = re.findall(rb"^(?:alloc|free) .* at (\d+)", tracer.output.read_bytes(), re.MULTILINE)
    require(times, "bpftrace saw no tensor")
    ends = {LAST_EVENT: max(map(int, times)) / 1e9, EXIT: exited}
    return {START: tracer.seconds_to_start, **{s: end - interrupted for s, end in ends.items()}}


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
    timers = {"msleaks-bpf": time_ours}
    if is_installed("bpftrace"):
        timers["bpftrace"] = time_bpftrace
    times = {name: defaultdict(list) for name in timers}
    with TorchJob() as job:
        with training(job):
            for _ in range(rounds):
                for name in random.sample(list(timers), len(timers)):
                    for stage, seconds in timers[name](build, scratch, job).items():
                        times[name][stage].append(1000 * seconds)
        print_table(
            ("ms", *timers),
            *((s, *(spread(t[s], 0) if t[s] else "" for t in times.values())) for s in STAGES),
        )
        print_cost_at_rest(build, scratch, job)

    ours = times["msleaks-bpf"]
    print_target("Tracing in under 1 s", median(ours[START]) < TARGET_START_MS)
    print(f"  The latest event in any round came {max(ours[LAST_EVENT]):.0f} ms after Ctrl-C.")
    print_target(f"events stop within {TARGET_STOP_MS} ms", max(ours[LAST_EVENT]) <= TARGET_STOP_MS)
