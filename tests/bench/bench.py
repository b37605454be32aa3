"""Measure what tracing adds to one allocation and its free, in the HAL and on the heap.

Single timings are noisy, so the variants take turns in many short rounds. The ratio compares
added costs within each round: (variant - untraced) / (floor - untraced).
"""

import argparse
import os
import platform
import random
import shutil
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from variants import DEPTH, Bpftrace, Floor, Heaptrack, HostHeap, MinimumSize, Msleaks, Untraced

HALS = {"plain": "Plain HAL", "protected": "Branch-protected HAL"}
TARGET_RATIO = 2
WARM_UP_ROUNDS = 3
ROW = "  {:22}{:>26}{:>24}{:>9}{:>14}"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=100, help="default: %(default)s")
    parser.add_argument("--pairs", type=int, default=2000, help="in a round; default: %(default)s")
    parser.add_argument("--only", choices=("hal", "heap"), help="default: both")
    return parser.parse_args()


def take_turns(variants, rounds, pairs):
    """Return each variant's microseconds per pair, round by round."""
    costs = {variant: [] for variant in variants}
    for _ in range(WARM_UP_ROUNDS + rounds):
        for variant in random.sample(variants, len(variants)):
            costs[variant].append(variant.run(pairs) / pairs / 1000)
            variant.wait_until_idle()
    return {variant: values[WARM_UP_ROUNDS:] for variant, values in costs.items()}


def spread(values):
    low, median, high = statistics.quantiles(values, n=4)
    return f"{median:.2f} ({low:.2f} to {high:.2f})"


def shares_kept(variant):
    kept = variant.kept()
    if kept is None:
        return "", ""
    stacks = "" if kept.whole_stacks is None else f"{kept.whole_stacks / variant.pairs:.1%}"
    return f"{kept.events / (2 * variant.pairs):.1%}", stacks


def print_table(costs):
    """Return the median ratio of msleaks-bpf to the floor."""
    untraced, floor, ours, *_ = costs

    def ratios(variant):
        rounds = zip(costs[variant], costs[untraced], costs[floor])
        return [(cost - base) / (least - base) for cost, base, least in rounds]

    print(ROW.format("", "us per pair", "added cost / floor's", "events", "whole stacks"))
    for variant, values in costs.items():
        ratio = "" if variant in (untraced, floor) else spread(ratios(variant))
        print(ROW.format(variant.name, spread(values), ratio, *shares_kept(variant)).rstrip())
    return statistics.median(ratios(ours))


def measure(kinds, hal, scratch, arguments):
    variants = []
    with ExitStack() as running:
        for kind in kinds:
            variants.append(kind(arguments.build, hal, Path(tempfile.mkdtemp(dir=scratch))))
            running.callback(variants[-1].stop)
            variants[-1].start()
        return take_turns(variants, arguments.rounds, arguments.pairs)


def if_installed(kind):
    if shutil.which(kind.name):
        return [kind]
    print(f"{kind.name} is not installed, so it is left out.")
    return []


def compare_on_hals(arguments):
    kinds = [Untraced, Floor, Msleaks, *if_installed(Bpftrace)]
    for name, title in HALS.items():
        hal = arguments.build / "standin/hal" / name / "libascend_hal.so"
        with tempfile.TemporaryDirectory(prefix="msleaks-bench-") as scratch:
            costs = measure(kinds, hal, scratch, arguments)
            print(f"\n{title}")
            verdict = "met" if print_table(costs) <= TARGET_RATIO else "MISSED"
        print(f"  Target of at most {TARGET_RATIO} times the floor: {verdict}", flush=True)


def compare_on_heap(arguments):
    kinds = [Untraced, HostHeap, MinimumSize, *if_installed(Heaptrack)]
    with tempfile.TemporaryDirectory(prefix="msleaks-bench-") as scratch:
        costs = measure(kinds, None, scratch, arguments)
        print("\nmalloc and free of 64 bytes")
        print(ROW.format("", "us per pair", "", "events", "whole stacks"))
        for variant, values in costs.items():
            print(ROW.format(variant.name, spread(values), "", *shares_kept(variant)).rstrip())


def main():
    arguments = parse_arguments()
    if os.geteuid() != 0:
        raise SystemExit("The benchmark loads BPF programs: run it as root.")
    # The scratch folder is root's, so the tracer must not give its files to sudo's caller.
    os.environ.pop("SUDO_UID", None)

    print(f"Linux {platform.release()} on {platform.machine()}, {os.cpu_count()} CPUs")
    print(f"One allocation and free, {DEPTH} frames deep: median (quartiles)", end=" ")
    print(f"of {arguments.rounds} rounds of {arguments.pairs}", flush=True)
    if arguments.only != "heap":
        compare_on_hals(arguments)
    if arguments.only != "hal":
        compare_on_heap(arguments)


if __name__ == "__main__":
    main()
