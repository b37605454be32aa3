"""Launches, their kernels' names, aclnn's and torch_npu's operators, and inferred accesses."""

import platform

import pytest

from harness.results import attributes
from harness.work import Work

FRAMEWORKS = ("frameworks/libnnopbase.so", "torch_npu/gcc-new/libtorch_npu.so")
host_only = pytest.mark.host_only


def record(lab, layout):
    """Kernels are registered before the attach, and then others after it."""
    work = Work(lab, "launches", *FRAMEWORKS, layout=layout)
    work.attach_after("register", flags=["--accesses"])
    work.layout = layout
    work.phases = {
        "older": work.do("launch"),
        "newer": work.do("register", "launch"),
        "reuse": work.do("reuse"),
        "operators": work.do("queue", "drain", "throw", "queue", "drain"),
        "accesses": work.do("use-blocks"),
    }
    return work.finish()


@pytest.fixture(
    scope="module", params=[pytest.param(v, marks=host_only) for v in ("8.1", "8.5")] + ["9.2"]
)
def work(request, shared_lab):
    return record(shared_lab, request.param)


def launches(work, phase):
    """The workload's notes in one phase, each with its row."""
    pairs = zip(work.noted("launch"), work.results.events("KERNEL_LAUNCH"))
    found = [(note, row) for note, row in pairs if any(note is n for n in work.phases[phase])]
    assert found
    return found


def assert_named(pairs, routes):
    expected = [note["launch"] if note["by"] in routes else "N/A" for note, _ in pairs]
    assert [row["Name"] for _, row in pairs] == expected


def test_each_launch_is_one_row_with_its_stream_and_blocks(work):
    rows = [attributes(row) for row in work.results.events("KERNEL_LAUNCH")]
    notes = work.noted("launch")
    assert len(rows) == work.job.counts["tasks"] == len(notes)
    for note, row in zip(notes, rows):
        has_stream = note["by"] != "simt" or platform.machine() == "aarch64"
        assert row.get("stream") == (f"{note['stream']:#018x}" if has_stream else None), note
        assert int(row.get("blocks", 0)) == note["blocks"], note
        assert ("graph" in row) == (note["by"] == "graph"), note
    work.results.assert_nothing_lost()


def test_kernels_from_before_the_attach_are_named_by_their_handles(work):
    """8.1's handles have a layout that is not public, and what lies there is no name."""
    readable = () if work.layout == "8.1" else ("function", "simt")
    assert_named(launches(work, "older"), ("call", *readable))


def test_kernels_registered_while_tracing_are_all_named(work):
    assert_named(launches(work, "newer"), ("call", "function", "simt", "registration"))


def test_a_reused_handle_loses_its_old_name(work):
    assert_named(launches(work, "reuse"), ("reuse",))


def test_an_unknown_kernel_takes_the_name_of_its_operator_and_says_so(work):
    pairs = launches(work, "operators")
    assert_named(pairs, ("operator",))
    for note, row in pairs:
        assert attributes(row).get("named_by") == ("operator" if note["by"] == "operator" else None)


@pytest.mark.parametrize("source", ["aten", "aclnn"])
def test_every_operator_starts_and_ends_on_its_thread_even_if_it_throws(work, source):
    assert work.noted("caught")
    notes = [note for note in work.noted("operator") if note["source"] == source]
    expected = [(note["operator"] or "N/A", note["thread"]) for note in notes]
    assert any(thread != work.job.pid for _, thread in expected) == (source == "aclnn")
    for edge in ("START", "END"):
        rows = work.results.events("OP_LAUNCH", f"{source.upper()}_{edge}")
        seen = [(row["Name"], int(row["Thread Id"])) for row in rows]
        assert sorted(seen) == sorted(expected)


def test_argument_words_in_live_blocks_are_inferred_accesses(work):
    rows = work.results.events("ACCESS")
    seen = [(int(attributes(row)["addr"], 16), row["Name"]) for row in rows]
    assert seen == [(note["access"], note["by"]) for note in work.noted("access")]
    assert {(row["Event Type"], attributes(row)["inferred"]) for row in rows} == {
        ("UNKNOWN", "true")
    }


@host_only
def test_accesses_are_inferred_only_when_asked_for(lab):
    work = Work(lab, "launches", *FRAMEWORKS).launch()
    work.do("use-blocks")
    results = work.finish().results
    assert len(results.events("KERNEL_LAUNCH")) == len(work.noted("launch")) > 0
    assert results.events("ACCESS") == []
