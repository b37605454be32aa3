"""One HAL allocation and its free, 30 frames deep"""

from contextlib import ExitStack
from statistics import median

from figures import print_table, print_target, require, share, spread
from jobs import HalJob
from tracers import OTHER_MODES, Bpftrace, Floor, Msleaks, new_folder
from variants import Variant, added_ratios, is_installed, take_turns

ROUNDS = 40
PAIRS = 2000
DEPTH = 30
TARGET_RATIO = 1.5
HALS = {"plain": "Plain HAL", "protected": "Branch-protected HAL"}
FLOOR_PROBES = ("halMemAlloc", "halMemAlloc%return", "halMemFree")
# msleaks-bpf also waits for a free's result, since one that fails does not end its block.
OUR_PROBES = (*FLOOR_PROBES, "halMemFree%return")


def shares_kept(variant):
    kept = variant.tracer.kept(DEPTH)
    require(kept.events, f"{variant.name} saw nothing")
    return share(kept.events, 2 * variant.units), share(kept.whole_stacks, variant.units)


def microseconds(variant):
    return spread([cost / 1000 for cost in variant.costs])


def compare(build, scratch, rounds, hal):
    with ExitStack() as running:

        def add(name, trace=None):
            job = running.enter_context(HalJob(build, new_folder(scratch), "alloc_loop", hal=hal))
            return Variant(name, job, trace and running.enter_context(trace(job)))

        def add_ours(*flags):
            name = " ".join(("msleaks-bpf", *flags))
            return add(name, lambda job: Msleaks(build, scratch, [job], *flags))

        untraced = add("untraced")
        floor = add("floor: 3 empty probes", lambda job: Floor(build, scratch, job, *FLOOR_PROBES))
        four = add("our 4 probes, empty", lambda job: Floor(build, scratch, job, *OUR_PROBES))
        modes = [add_ours(), *(add_ours(*flags) for flags in OTHER_MODES)]
        ours, readers = modes[0], modes.copy()
        if is_installed("bpftrace"):
            readers.append(add("bpftrace", lambda job: Bpftrace(scratch, job, "trace.bt")))
        take_turns([untraced, floor, four, *readers], rounds, PAIRS)

    for empty, probes in ((floor, FLOOR_PROBES), (four, OUR_PROBES)):
        require(empty.tracer.hits() == len(probes) * empty.units, "the empty probes missed calls")
    for mode in modes:
        mode.tracer.require_accounted_for(2 * mode.units)

    def row(variant):
        over_floors = (spread(added_ratios(variant, empty, untraced)) for empty in (floor, four))
        return variant.name, microseconds(variant), *over_floors

    print_table(
        (
            HALS[hal],
            "us per pair",
            "added / floor's",
            "added / 4 probes'",
            "events",
            "whole stacks",
        ),
        (untraced.name, microseconds(untraced)),
        (floor.name, microseconds(floor)),
        row(four)[:-1],
        *((*row(variant), *shares_kept(variant)) for variant in readers),
    )
    print_target(
        f"at most {TARGET_RATIO} times the floor, with nothing lost",
        ours.tracer.kept(DEPTH).whole_stacks == ours.units
        and median(added_ratios(ours, floor, untraced)) <= TARGET_RATIO,
    )


def measure(build, scratch, rounds):
    for hal in HALS:
        compare(build, scratch, rounds, hal)
