"""One thread allocating flat out for 10 million events, at default settings"""

from figures import print_table, print_target, spread
from jobs import HalJob
from row_hal import DEPTH
from tracers import Msleaks, new_folder

ROUNDS = 2  # each is the whole 10 million
PAIRS = 5_000_000


def run_flat_out(build, scratch):
    with HalJob(build, new_folder(scratch), "alloc_loop") as job:
        with Msleaks(build, scratch, [job], formats=None) as tracer:
            seconds = job.run(PAIRS) / 1e9
    tracer.require_accounted_for(2 * PAIRS)
    return 2 * PAIRS / seconds, tracer.summary()["lost"]["events"], tracer.kept(DEPTH).whole_stacks


def measure(build, scratch, rounds):
    rates, losses, stacks = zip(*(run_flat_out(build, scratch) for _ in range(rounds)))
    print_table(
        ("Events a second", spread(rates, 0)),
        ("Events lost, in all rounds", str(sum(losses))),
        ("Stacks kept, %", spread([100 * whole / PAIRS for whole in stacks])),
        ("Stacks lost, in all rounds", str(rounds * PAIRS - sum(stacks))),
    )
    print_target("no event lost", not any(losses))
