"""Python stacks, judged by the interpreter's own `traceback`."""

import re
from types import SimpleNamespace

import pytest

from harness import pythons
from harness.pythons import Python, assert_stacks_equal, site_of
from harness.results import assert_calls, attributes, functions

SHAPES = """plain with_gil methods nested_functions class_body generators coroutines comprehensions
    multi_line_calls exception_handlers hot_constructor callback_through_c callback_through_builtins
    non_ascii long_function deep""".split()
THREADS = """old_thread new_threads another_thread_has_the_gil native_thread
    native_thread_that_visits_python""".split()
FORKS = "forked_child forked_grandchild forked_from_a_thread".split()
GENERATED = [f"only_the_{part}_differs" for part in ("name", "file", "first_line", "line_table")]

CSV_DEPTH = 3
INTERPRETER_FUNCTION = r"_?Py(Eval|Object|Run)?_"


@pytest.fixture(scope="module", params=pythons.EACH)
def python(shared_lab, request):
    return Python(shared_lab, request.param)


@pytest.fixture(scope="module", params=["launched", "attached"])
def recording(python, request):
    tracer, job = python.record("stacks.py", request.param, ("--call-stack", f"python:{CSV_DEPTH}"))
    notes = {}

    def run(module, names):
        notes.update({name: job.do(f"run {module} {name}") for name in names})

    run("shapes", [*SHAPES, "too_deep"])
    run("workers", THREADS)
    run("generated", GENERATED)
    # The tracer looks only when the code, and the processes that ran it, are long gone.
    with tracer.child.paused():
        run("workers", FORKS)
        run("generated", ["exec_then_exit"])
    return SimpleNamespace(results=tracer.finish(), notes=notes)


@pytest.mark.parametrize("scenario", [*SHAPES, *THREADS, *FORKS, "exec_then_exit"])
def test_the_stack_is_the_one_that_python_sees(recording, scenario):
    assert_stacks_equal(recording.results, recording.notes[scenario])


@pytest.mark.parametrize("scenario", GENERATED)
def test_code_at_a_reused_address_gets_its_own_name(recording, scenario):
    notes = recording.notes[scenario]
    assert len({note["code_address"] for note in notes}) < len(notes) / 2, "too little reuse"
    assert_stacks_equal(recording.results, notes)


def test_a_stack_that_is_too_deep_keeps_its_inner_frames_and_is_marked(recording):
    (note,) = recording.notes["too_deep"]
    site = site_of(recording.results, note)
    assert site["python_cut"] is True
    assert site["python"] == note["stack"][:512]


def test_native_frames_are_kept_and_the_interpreters_are_not(recording):
    (note,) = recording.notes["callback_through_c"]
    site = site_of(recording.results, note)
    assert_calls(site, "halMemAlloc", "rtMalloc", "call_back")
    assert not [name for name in functions(site) if re.match(INTERPRETER_FUNCTION, name or "")]


def test_a_thread_with_no_python_keeps_its_native_stack(recording):
    (note,) = recording.notes["native_thread"]
    assert_calls(site_of(recording.results, note), "halMemAlloc", "keep_natively", "native_thread")


def test_a_supported_build_loses_nothing_and_gets_no_notice(recording):
    recording.results.assert_nothing_lost()
    assert recording.results.summary["notices"] == []


def test_the_csv_has_the_innermost_frames_in_the_vendors_form(recording):
    mallocs = recording.results.events("MALLOC")
    rows = {(int(row["Process Id"]), int(attributes(row)["size"])): row for row in mallocs}
    for note in recording.notes["methods"] + recording.notes["non_ascii"]:
        row = rows[note["pid"], note["bytes"]]
        frames = ["{file}({line}): {function}".format(**frame) for frame in note["stack"]]
        assert row["Call Stack(Python)"].splitlines() == frames[:CSV_DEPTH]
        assert row["Call Stack(C)"] == ""


def test_stacks_are_still_pythons_own_once_their_code_is_familiar(python):
    tracer, job = python.record("stacks.py", "attached")
    rounds = [[job.do(f"run shapes {shape}") for shape in SHAPES] for _ in range(2)]
    results = tracer.stop()

    for first, second in zip(*rounds):
        for once, again in zip(first, second):
            once.update({key: once[key] + again[key] for key in ("bytes", "calls")})
        assert_stacks_equal(results, first)


def test_execs_into_python_from_a_shell_and_from_python_are_followed(python):
    tracer = python.tracer("stacks.py", through=("sh", "-c", 'exec "$@"', "sh"))
    job = tracer.launched_job()
    tracer.catch_up()  # a starved tracer can be slower than an interpreter's start
    notes = job.do("run shapes methods")
    job.do(" ".join(map(str, ["exec", *python.command("stacks.py")])))
    tracer.catch_up()
    notes += job.do("run shapes generators")
    job.exit()

    assert_stacks_equal(tracer.finish(), notes)


@pytest.mark.host_only
def test_the_report_names_python_lines_and_a_thread_that_has_none(lab):
    tracer, job = Python(lab).record("stacks.py", "launched")
    (note,) = job.do("run shapes callback_through_c")
    job.do("run workers native_thread")
    job.exit()
    _, native, python = re.split(r"^ +\d\. ", tracer.finish().child.stderr.whole(), flags=re.M)

    assert "keep_natively" in native and "no Python" in native and ".py" not in native
    assert re.findall(r"shapes\.py:(\d+)", python) == [str(f["line"]) for f in note["stack"][:2]]
    assert "no Python" not in python and "_PyEval" not in python
