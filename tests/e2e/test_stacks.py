"""Stacks are whole and rightly named, from code without frame pointers."""

from types import SimpleNamespace

import pytest

from harness import build
from harness.results import assert_calls, frame_of, functions

# Each command gets a size of its own. Odd multiples, since some also keep twice their size.
COMMANDS = {
    "direct": "keep {}",
    "thread": "keep-in-thread {}",
    "signal": "keep-in-signal-handler {}",
    "inlined": "keep-inlined {}",
    "template": "keep-in-template {}",
    "untouched": "keep-below-untouched-array {}",
    "deep": "keep-deep {} 12",
    "too deep": "keep-deep {} 400",
    "after too deep": "keep-deep {} 2",
    "inside allocation": "keep-inside-allocation {}",
    "inside free": "keep-inside-free {}",
}
SIZES = {name: 1024 * (2 * number + 1) for number, name in enumerate(COMMANDS)}


@pytest.fixture(scope="module")
def recording(shared_lab, route):
    # The protected HAL signs its return addresses on arm64, and has landing pads on x86-64.
    libraries = shared_lab.install(hal="protected")
    tracer, job = shared_lab.launch(flags=[*route, "--call-stack", "c:6"], libraries=libraries)
    lines = {name: job.do(command.format(SIZES[name])) for name, command in COMMANDS.items()}
    # A probe ends a block as its free begins, so the peak must not fall inside one.
    job.do(f"churn 1 {1 << 20}")
    job.exit()
    results = tracer.finish()
    return SimpleNamespace(
        results=results,
        counts=job.counts,
        lines=lines,
        site=lambda name: results.site_holding(SIZES[name]),
    )


def test_unusual_stacks_leave_the_books_exact(recording):
    recording.results.assert_books_equal(recording.counts)
    recording.results.assert_nothing_lost()


@pytest.mark.parametrize(
    "name, calls",
    [
        ("direct", ["keep_directly", "run_command", "serve", "main"]),
        ("thread", ["thread_main"]),
        ("signal", ["signal_handler", "keep_in_signal_handler", "main"]),
        ("inlined", ["inner_inlined", "outer_inlined", "keep_inlined", "main"]),
        ("untouched", ["keep_below_untouched_array", "run_command", "main"]),
        ("deep", ["descend"] * 12 + ["keep_deep", "main"]),
        ("after too deep", ["descend"] * 2 + ["keep_deep", "main"]),
    ],
)
def test_stack_is_whole_and_names_the_line(recording, name, calls):
    site = recording.site(name)
    assert functions(site)[0] == "halMemAlloc"
    assert_calls(site, "rtMalloc", *calls)
    assert site["stack_cut"] is False
    frame = frame_of(site, calls[0])
    assert frame["file"].endswith("stacks.c")
    assert frame["line"] == recording.lines[name]


def test_inlined_frames_are_marked(recording):
    names = ("inner_inlined", "outer_inlined", "keep_inlined")
    frames = [frame_of(recording.site("inlined"), name) for name in names]
    assert [frame["inlined"] for frame in frames] == [True, True, False]
    assert frames[0]["line"] < frames[1]["line"] < frames[2]["line"]


def test_cxx_names_are_demangled(recording):
    site = recording.site("template")
    (frame,) = [f for f in site["native"] if "reserve" in (f["function"] or "")]
    assert "engine::Tensor<float>::reserve" in frame["function"]
    assert frame["file"].endswith("tensor.cpp")
    assert frame["line"] == recording.lines["template"]


def test_a_stack_that_is_too_deep_is_marked_as_cut(recording):
    site = recording.site("too deep")
    assert site["stack_cut"] is True
    innermost = functions(site).index("descend")
    outer = functions(site)[innermost:]
    assert len(outer) >= 8 and set(outer) == {"descend"}


def test_an_address_without_a_symbol_is_a_module_and_an_offset(recording):
    hidden = [f for f in recording.site("direct")["native"] if f["module"] == "libruntime_v100.so"]
    size = (build.STANDINS / "9.2/libruntime_v100.so").stat().st_size
    assert hidden
    for frame in hidden:
        assert frame["function"] is None
        assert 0 < int(frame["offset"], 16) < size


@pytest.mark.parametrize(
    "name, outer_call, caller",
    [
        ("inside allocation", "halMemAlloc", "keep_inside_allocation"),
        ("inside free", "halMemFree", "keep_inside_free"),
    ],
)
def test_an_allocation_inside_another_probed_call(recording, name, outer_call, caller):
    """With return probes, the outer call's return address has been replaced."""
    site = recording.site(name)
    outer = dict(site, native=site["native"][1:])
    assert_calls(outer, "visitor", f"{outer_call}Inner", outer_call, caller, "main")
    assert site["stack_cut"] is False
    assert all(frame["module"] for frame in site["native"])


def test_the_outer_allocation_keeps_its_own_stack(recording):
    site = recording.results.site_holding(2 * SIZES["inside allocation"])
    assert_calls(site, "halMemAlloc", "keep_inside_allocation", "main")
    assert "visitor" not in functions(site)


def test_call_stack_option_fills_the_csv_column(recording):
    stack = recording.results.events("MALLOC")[0]["Call Stack(C)"].splitlines()
    assert len(stack) == 6
    assert "libascend_hal.so(halMemAlloc+0x" in stack[0]
    assert "libruntime_v100.so(+0x" in stack[1]


def test_a_call_left_by_longjmp_does_not_disturb_the_next(lab, route):
    tracer, job = lab.launch(flags=route)
    line = job.do("keep-after-abandoned-call 4096")
    job.do("churn 3 1000")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    site = results.site_holding(4096)
    assert frame_of(site, "keep_after_abandoned_call")["line"] == line
    assert_calls(site, "halMemAlloc", "main")
    # The tracer cannot know that the abandoned call made no block.
    assert results.summary["lost"]["events"] == 1


def test_without_return_probes_the_jobs_own_unwinder_is_not_hindered(lab):
    job = lab.job()
    untraced_depth = job.do("unwind-inside-allocation 4096")
    tracer = lab.attach(job, flags=["--no-return-probes"])

    assert job.do("unwind-inside-allocation 4096") == untraced_depth
    tracer.stop().assert_books_equal(job.counts)


def test_a_separate_debug_file_names_a_stripped_program(lab):
    job = lab.job("stripped_job")
    lab.workload("stripped_job.debug")
    tracer = lab.attach(job)
    line = job.do("keep-inlined 4096")
    site = tracer.stop().site_holding(4096)

    assert_calls(site, "inner_inlined", "keep_inlined", "main")
    assert frame_of(site, "inner_inlined")["line"] == line


def test_a_stripped_program_is_unwound_but_not_named(lab):
    tracer, job = lab.launch("stripped_job")
    job.do("keep 4096")
    job.exit()
    site = tracer.finish().site_holding(4096)

    own = [frame for frame in site["native"] if frame["module"] == "stripped_job"]
    assert len(own) >= 4
    assert {(frame["function"], frame["line"]) for frame in own} == {(None, None)}
    assert site["stack_cut"] is False
