"""The check refuses what Linux 4.19 would, and its model of numbers is sound."""

import operator
import os
import random
from pathlib import Path

import pytest

import check
import scalars

OBJECTS = Path(os.environ["MSLEAKS_BUILD"], "obj")


def refusals(path):
    return {name: str(why) for name, passes, why in check.judge(OBJECTS / path, {}) if not passes}


@pytest.fixture(scope="module")
def offenders():
    return refusals("tests/old_kernel/offenders.bpf.o")


@pytest.mark.parametrize(
    "program, reason",
    [
        ("spills_an_index", "no lower bound"),
        ("reads_too_far", "outside a value of table"),
        ("trusts_a_look_up", "through a maybe"),
        ("loops", "a loop"),
        ("is_too_long", "4097 instructions"),
        ("has_too_many_paths", "more than 131072 steps"),
        ("compares_32_bits", "instruction 0x16 is newer"),
        ("calls_a_new_helper", "helper 125 is newer"),
        ("calls_a_function", "a call to a function"),
        ("has_global_data", "global data"),
        ("tests_a_strings_length", "bpf_probe_read_str"),
    ],
)
def test_each_offence_is_named(offenders, program, reason):
    assert reason in offenders[program]
    assert "keeps_the_rules" not in offenders


def test_the_ring_back_end_is_refused(capsys):
    assert check.main([OBJECTS / "bpf/tracer.bpf.o"]) == 1
    refused = [line.split() for line in capsys.readouterr().out.splitlines() if "REFUSED" in line]
    assert "REFUSED events map type 27 is newer".split() in refused
    assert "on_entry" in [words[1] for words in refused]


def test_what_is_known_of_a_result_holds_for_the_real_one():
    operations = {
        scalars.ADD: operator.add,
        scalars.SUBTRACT: operator.sub,
        scalars.MULTIPLY: operator.mul,
        scalars.AND: operator.and_,
        scalars.OR: operator.or_,
        scalars.LEFT: lambda a, b: a << b % 64,
        scalars.RIGHT: lambda a, b: a >> b % 64,
        scalars.SIGNED_RIGHT: lambda a, b: scalars.signed(a) >> b % 64,
    }
    draw = random.Random(1)

    def operand():
        size = draw.choice([1, 2, 4, 8])
        real = draw.getrandbits(draw.choice([5, 8 * size]))
        return real, draw.choice([scalars.constant(real), scalars.truncate(scalars.ANY, size)])

    for _ in range(300):
        real, known = operand()
        for operation in draw.sample(list(operations), 4):
            other, known_of_other = operand()
            real = operations[operation](real, other) & scalars.ALL
            known = scalars.calculate(operation, known, known_of_other)
            assert known.covers(scalars.constant(real))
