"""The PyTorch job, with native and Python stacks on every tensor"""

from contextlib import ExitStack
from statistics import median

from figures import print_table, print_target, require, share, spread
from jobs import TorchJob
from tracers import Floor, Msleaks, seconds_worked
from variants import Variant, added_ratios, ratios, take_turns

ROUNDS = 50
STEPS = 3
TARGET_RATIO = 1.10
TARGET_SHARE_OF_MEMRAY = 0.25


def measure(build, scratch, rounds):
    with ExitStack() as running:
        names = ("untraced", "untraced again", "empty probes", "msleaks-bpf", "memray")
        variants = [Variant(name, running.enter_context(TorchJob())) for name in names]
        untraced, _, floor, ours, memray = variants
        for variant in variants:
            variant.job.run(1)
        memray.job.ask(f"memray {scratch / 'memray.bin'}")
        probes = Floor(build, scratch, floor.job, TorchJob.NEW, TorchJob.DELETE)
        floor.tracer = running.enter_context(probes)
        ours.tracer = running.enter_context(Msleaks(build, scratch, [ours.job]))

        ours.take_turn(STEPS)  # names its stacks
        worked, steps = seconds_worked(ours.tracer.pid), ours.units
        take_turns(variants, rounds, STEPS)
        worked, steps = seconds_worked(ours.tracer.pid) - worked, ours.units - steps
        memray_events = memray.job.ask("stop_memray")
        allocations, frees = untraced.job.ask("count")

    events = allocations + frees
    ours.tracer.require_accounted_for(events * ours.units)
    # A tensor of no bytes reaches neither the profiler nor the books, but may pass a probe.
    require(floor.tracer.hits() >= events * floor.units, "the empty probes missed calls")
    require(memray_events >= events * memray.units, "memray missed calls")
    kept = ours.tracer.kept(python=True)

    print(f"  {allocations} tensors a step, {STEPS} steps a round")
    print_table(
        ("", "ms per step", "times untraced"),
        (untraced.name, spread([cost / 1e6 for cost in untraced.costs], 1)),
        *(
            (v.name, spread([cost / 1e6 for cost in v.costs], 1), spread(ratios(v, untraced), 3))
            for v in variants[1:]
        ),
    )
    of_memray = added_ratios(ours, memray, untraced)
    whole = share(kept.whole_stacks, allocations * ours.units)
    print(f"  msleaks-bpf adds {spread(of_memray)} of what memray adds.")
    print(f"  It kept {share(kept.events, events * ours.units)} of events and {whole} of stacks,")
    print(f"  and its own process worked {worked * 1e6 / steps / allocations:.1f} us per tensor.")
    is_whole = not any(ours.tracer.summary()["lost"].values())
    print_target(
        f"at most {TARGET_RATIO:.2f} times untraced, with nothing lost",
        is_whole and median(ratios(ours, untraced)) <= TARGET_RATIO,
    )
    print_target(
        "at most a quarter of memray's added time",
        is_whole and median(of_memray) <= TARGET_SHARE_OF_MEMRAY,
    )
