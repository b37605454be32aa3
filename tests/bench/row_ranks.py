"""Eight processes at 30,000 allocations a second in all, with PyTorch-sized stacks"""

import time
from contextlib import ExitStack
from statistics import median

from figures import print_table, print_target, require, share, spread
from jobs import HalJob
from tracers import Msleaks, seconds_worked

ROUNDS = 20
RANKS = 8
RATE = 30000
DEPTH = 50
LIVE_BLOCKS = 64  # that each rank never frees
TARGET_PERCENT = 15


def one_second(jobs, tracer):
    """Return the allocations a second, and the tracer's percentage of one core."""
    worked, began = seconds_worked(tracer.pid), time.monotonic()
    for job in jobs:
        job.send(RATE // RANKS)
    for job in jobs:
        job.receive()
    elapsed = time.monotonic() - began
    return RATE / elapsed, 100 * (seconds_worked(tracer.pid) - worked) / elapsed


def measure(build, scratch, rounds):
    with ExitStack() as running:
        rank = build, scratch, "rank_loop", RATE // RANKS
        jobs = [running.enter_context(HalJob(*rank)) for _ in range(RANKS)]
        tracer = running.enter_context(Msleaks(build, scratch, jobs))
        _, first_percent = one_second(jobs, tracer)
        rates, percents = zip(*(one_second(jobs, tracer) for _ in range(rounds)))
        memory = tracer.megabytes()

    allocations = (rounds + 1) * RATE
    tracer.require_accounted_for(2 * allocations - RANKS * LIVE_BLOCKS)
    require(median(rates) > 0.95 * RATE, f"the ranks made {median(rates):.0f} allocations a second")
    summary, whole = tracer.summary(), tracer.kept(DEPTH).whole_stacks
    print_table(
        ("Allocations a second", spread(rates, 0)),
        ("Sites", str(len(summary["sites"]))),
        ("Events lost", str(summary["lost"]["events"])),
        ("Stacks lost", str(summary["lost"]["stacks"])),
        ("Whole stacks", share(whole, allocations)),
        ("The tracer's share of one core, %", spread(percents, 1)),
        ("The same in the first second, when stacks are new", f"{first_percent:.1f}"),
    )
    print(f"  The tracer holds {memory}.")
    print_target("no event or stack lost", not summary["lost"]["events"] and whole == allocations)
    print_target(f"under {TARGET_PERCENT}% of one core", median(percents) < TARGET_PERCENT)
