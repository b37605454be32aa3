"""Single timings are noisy, so the ways of tracing a job take turns in many short rounds."""

import random
import shutil

WARM_UP_ROUNDS = 3


class Variant:
    """A job of its own, and whatever traces it."""

    def __init__(self, name, job, tracer=None):
        self.name, self.job, self.tracer = name, job, tracer
        self.units = 0  # steps or pairs, the warm-up's included
        self.costs = []  # nanoseconds per unit, round by round

    def take_turn(self, units):
        self.units += units
        cost = self.job.run(units) / units
        if self.tracer:
            self.tracer.wait_until_idle()
        return cost


def take_turns(variants, rounds, units):
    for number in range(-WARM_UP_ROUNDS, rounds):
        for variant in random.sample(variants, len(variants)):
            cost = variant.take_turn(units)
            if number >= 0:
                variant.costs.append(cost)


def ratios(variant, other):
    return [cost / base for cost, base in zip(variant.costs, other.costs)]


def added_ratios(variant, other, untraced):
    """What one adds to the untraced time over what the other adds, within each round."""
    rounds = zip(variant.costs, other.costs, untraced.costs)
    return [(cost - base) / (others - base) for cost, others, base in rounds]


def is_installed(program):
    if not shutil.which(program):
        print(f"  {program} is not installed, so it is left out.")
    return bool(shutil.which(program))
