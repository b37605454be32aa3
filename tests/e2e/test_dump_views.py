"""The views that account for memory, on dumps whose figures are known."""

import pytest

from harness.inputs import EPOCH, TICK, Dump, report

pytestmark = pytest.mark.host_only

MIB = 1 << 20


def level(lab, scope, measure, *arguments):
    rows = report(lab, "--view", "details", *arguments)["details"]
    (row,) = (row for row in rows if (row["scope"], row["measure"]) == (scope, measure))
    return row


def test_current_is_at_the_time_that_was_asked_for(unprivileged_lab):
    lab = unprivileged_lab
    path = Dump().malloc(0x10, 1).malloc(0x20, 2).malloc(0x30, 4).csv(lab.path / "dump.csv")
    row = level(lab, "book", "live", path, "--at", "2ms")

    assert (row["current"], row["end"]) == (3, 7)
    assert level(lab, "book", "live", path)["current"] == 7
    refused = lab.run_program("report", path, "--view", "details", "--at", "peak")
    assert refused.wait() == 2 and "only a time" in refused.stderr.whole()


def test_reserved_falls_when_a_segment_goes_back(unprivileged_lab):
    lab, dump = unprivileged_lab, Dump()
    dump.malloc(2 * MIB, 2 * MIB, "HAL").malloc(2 * MIB, 512, attr=dict(total=2 * MIB, used=512))
    dump.free(2 * MIB, 512, attr=dict(total=2 * MIB, used=0)).free(2 * MIB, 2 * MIB, "HAL")
    row = level(lab, "book", "reserved", dump.csv(lab.path / "dump.csv"))

    assert (row["max"], row["end"]) == (2 * MIB, 0)


def test_processes_that_ran_in_turn_are_not_added_up(unprivileged_lab):
    lab = unprivileged_lab
    first = Dump(41).malloc(0x10, 100, "HAL").csv(lab.path / "first.csv")
    second = Dump(42, EPOCH + 10 * TICK).malloc(0x10, 70, "HAL").csv(lab.path / "second.csv")
    row = level(lab, "all", "device", first, second)

    assert (row["max"], row["end"]) == (100, 70)


def test_a_block_without_a_stack_has_no_function_or_library(unprivileged_lab):
    lab = unprivileged_lab
    path = Dump().malloc(0x10, 1).malloc(0x20, 2).free(0x10, 1).csv(lab.path / "dump.csv")
    (block,) = report(lab, path, "--view", "persistent")["blocks"]

    assert (block["function"], block["library"], block["dump_id"]) == (None, "(no stack)", 2)
