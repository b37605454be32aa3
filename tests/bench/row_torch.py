"""The PyTorch job, with native and Python stacks on every tensor"""

from contextlib import ExitStack
from statistics import median

from figures import print_table, print_target, require, share, spread
from jobs import TorchJob
from tracers import OTHER_MODES, Floor, Msleaks, seconds_worked
from variants import Variant, added_ratios, ratios, take_turns

ROUNDS = 40
STEPS = 3
TARGET_RATIO = 1.10
TARGET_SHARE_OF_MEMRAY = 0.25


class Mode(Variant):
    """Our tracer's work is counted in its own turns, since its timers run in the others' too."""

    def __init__(self, build, scratch, running, *flags):
        job = running.enter_context(TorchJob())
        tracer = running.enter_context(Msleaks(build, scratch, [job], *flags))
        super().__init__(" ".join(("msleaks-bpf", *flags)), job, tracer)
        self.work = []  # seconds per step, turn by turn

    def take_turn(self, units):
        before = seconds_worked(self.tracer.pid)
        cost = super().take_turn(units)
        self.work.append((seconds_worked(self.tracer.pid) - before) / units)
        return cost


def measure(build, scratch, rounds):
    with ExitStack() as running:

        def add(name, trace=None):
            job = running.enter_context(TorchJob())
            return Variant(name, job, trace and running.enter_context(trace(job)))

        untraced, again, memray = add("untraced"), add("untraced again"), add("memray")
        memray.job.ask(f"memray {scratch / 'memray.bin'}")
        floor = add("empty probes", lambda job: Floor(build, scratch, job, job.NEW, job.DELETE))
        modes = [Mode(build, scratch, running, *flags) for flags in ((), *OTHER_MODES)]
        take_turns([untraced, again, floor, memray, *modes], rounds, STEPS)
        memray_events = memray.job.ask("stop_memray")
        tensors, frees = untraced.job.ask("count")

    events = tensors + frees
    for mode in modes:
        mode.tracer.require_accounted_for(events * mode.units)
    # A tensor of no bytes reaches neither the profiler nor the books, but may pass a probe.
    require(floor.tracer.hits() >= events * floor.units, "the empty probes missed calls")
    require(memray_events >= events * memray.units, "memray missed calls")

    def time_row(variant):
        milliseconds = spread([cost / 1e6 for cost in variant.costs], 1)
        return variant.name, milliseconds, spread(ratios(variant, untraced), 3)

    def tracer_row(mode):
        kept = mode.tracer.kept(python=True)
        return (
            mode.name,
            spread(added_ratios(mode, memray, untraced)),
            share(kept.events, events * mode.units),
            share(kept.whole_stacks, tensors * mode.units),
            spread([seconds * 1e6 / tensors for seconds in mode.work[-rounds:]], 1),
        )

    print(f"  {tensors} tensors a step, {STEPS} steps a round")
    print_table(
        ("", "ms per step", "times untraced"),
        time_row(untraced)[:-1],
        *map(time_row, (again, floor, memray, *modes)),
    )
    print_table(
        ("", "added / memray's", "events", "whole stacks", "tracer's us per tensor"),
        *map(tracer_row, modes),
    )
    ours = modes[0]
    is_whole = not any(ours.tracer.summary()["lost"].values())
    print_target(
        f"at most {TARGET_RATIO:.2f} times untraced, with nothing lost",
        is_whole and median(ratios(ours, untraced)) <= TARGET_RATIO,
    )
    print_target(
        "at most a quarter of memray's added time",
        is_whole and median(added_ratios(ours, memray, untraced)) <= TARGET_SHARE_OF_MEMRAY,
    )
