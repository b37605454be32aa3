"""Events as JSON Lines: in a file, exported to stdout, and streamed while recording."""

import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest

from harness import build
from harness.work import Work

pytestmark = pytest.mark.host_only

SIGNS = {"allocate": 1, "restore": 1, "release": -1}
HOSTILE = b'"}\n{"kind":"end"}\x1b[2J\xff\\'


def parse(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def of_kind(events, kind):
    return [event for event in events if event["kind"] == kind]


@pytest.fixture(scope="module")
def run(shared_lab):
    job = shared_lab.job()
    job.do("hold 1 8160")
    tracer = shared_lab.attach(job, flags=["--stream", "--format", "jsonl"])
    job.do("release 1")
    step = job.do("start-range step")
    line = job.do("hold 5 4064")
    job.do("churn 50 992", "fail-to-free", "release 2", f"mark-bytes {HOSTILE.hex()}")
    launches = job.do("launch-in-every-way")
    job.do(f"end-range {step}", "mark the last")
    tracer.child.stdout.expect("the last")  # while it still records
    job.exit()
    results = tracer.finish()
    texts = {
        "stream": tracer.child.stdout.whole(),
        "file": (results.latest / "events.jsonl").read_text(),
    }
    return SimpleNamespace(job=job, results=results, texts=texts, line=line, launches=launches)


@pytest.fixture(params=["stream", "file"])
def text(request, run):
    return run.texts[request.param]


def test_the_events_add_up_to_the_workloads_books(run, text):
    events = parse(text)
    memory = of_kind(events, "memory")
    paired = [event for event in memory if event["block"]]
    operations = Counter(event["operation"] for event in paired)
    (book,) = run.job.counts["books"]

    assert operations["allocate"] == book["allocations"]
    assert operations["release"] - operations["restore"] == book["frees"]
    assert sum(SIGNS[event["operation"]] * event["bytes"] for event in paired) == book["live_bytes"]
    assert {(e["pid"], e["layer"], e["device"]) for e in paired} == {(run.job.pid, "hal", 0)}
    (older,) = [e for e in memory if e["operation"] == "release" and not e["block"]]
    assert (older["bytes"], older["device"], older["origin"]) == (None, None, None)
    assert [e["status"] > 0 for e in memory if e["operation"] == "release_failed"] == [True]
    assert all(event["address"].startswith("0x") for event in memory)
    assert len(of_kind(events, "launch")) == run.launches
    assert [event["phase"] for event in of_kind(events, "process")] == ["start", "end"]
    assert (events[0]["kind"], events[0]["schema"]) == ("start", 1)
    assert events[-1] == {"kind": "end", "complete": True, "lost": 0, "dropped": 0}


def test_a_stack_is_defined_before_its_use_and_ends_up_named(run, text):
    stacks = {}
    for event in parse(text):
        if event["kind"] == "stack":
            stacks[event["id"]] = event["frames"]
        assert {event.get("stack"), event.get("origin")} <= {None, *stacks}
    held = next(event for event in parse(text) if event.get("operation") == "allocate")
    lines = [frame["line"] for frame in stacks[held["stack"]] if frame["function"] == "hold_blocks"]
    assert lines == [run.line]


def test_marks_stay_text_and_ranges_pair(text):
    start, hostile, end, _ = of_kind(parse(text), "marker")
    assert hostile["name"] == HOSTILE.decode(errors="replace")
    assert "\x1b" not in text
    assert (start["phase"], end["phase"], start["name"]) == ("start", "end", "step")
    assert start["range"] == end["range"] is not None


def test_the_python_example_names_the_line(run, text):
    example = [sys.executable, build.TESTS.parent / "examples/live_bytes.py"]
    said = subprocess.run(example, input=text, text=True, capture_output=True, check=True).stdout
    (book,) = run.job.counts["books"]
    assert said.startswith(f"{book['live_bytes']} hal 'hold_blocks (")
    assert said.endswith(f"memory.c:{run.line})'\n")


def test_export_writes_to_stdout_and_follows_filters(shared_lab, run):
    export = ("export", run.results.folder, "--format", "jsonl", "-o", "-")
    assert shared_lab.run_program(*export).stdout.whole() == run.texts["file"]
    heap = parse(shared_lab.run_program(*export, "--layer", "heap").stdout.whole())
    assert of_kind(heap, "marker") and not of_kind(heap, "memory")
    assert not (shared_lab.path / "-").exists()


@pytest.mark.parametrize("words", [("export", "x", "--format", "csv,jsonl"), ("--", "true")])
def test_nothing_else_goes_to_stdout_that_way(unprivileged_lab, words):
    arguments = (*words, "-o", "-") if words[0] == "export" else ("-o", "-", *words)
    child = unprivileged_lab.run_program(*arguments)
    assert child.wait() == 2
    assert "--stream" in child.stderr.whole()


def test_copies_sets_and_collectives_come_once_and_calls_name_their_effects(lab):
    work = Work(lab, "api_calls", "api/libhccl.so").attach_after(flags=["--api", "--stream"])
    work.do("step", "step")
    events = parse(work.finish().tracer.child.stdout.whole())

    made = [note["call"] for note in work.noted("call")]
    calls = {call["correlation"]: call for call in of_kind(events, "api")}
    assert [call["name"] for call in calls.values() if not call["parent"]] == made
    for kind, word in (("memcpy", "Memcpy"), ("memset", "Memset"), ("communication", "Hccl")):
        assert [e["name"] for e in of_kind(events, kind)] == [n for n in made if word in n] != []
    copies = {(copy["direction"], copy["bytes"]) for copy in of_kind(events, "memcpy")}
    assert copies == {("host_to_device", 1000), ("device_to_host", 64)}
    for kind, words in (("launch", "Launch"), ("memory", "Malloc|Free")):
        causes = [calls[event["correlation"]]["name"] for event in of_kind(events, kind)]
        assert causes and all(re.search(words, name) for name in causes)


def test_a_launched_commands_output_stays_out_of_the_stream(lab):
    command = (lab.workload("job"), "hold 3 4064")
    tracer = lab.tracer("--stream", "--format", "none", "--", *command, libraries=lab.libraries)
    tracer.finish()
    assert len(of_kind(parse(tracer.child.stdout.whole()), "memory")) == 3
    assert '"books": [' in tracer.child.stderr.whole()


def stream_into(lab, job, path, flags=()):
    redirect = ("sh", "-c", f'exec "$@" > {path}', "sh")
    return lab.attach(job, flags=["--stream", "--format", "none", *flags], prefix=redirect)


def piped(lab, job, flags=()):
    """The tracer, and the end of its stdout that nothing reads yet."""
    os.mkfifo(lab.path / "pipe")
    reader = open(os.open(lab.path / "pipe", os.O_RDONLY | os.O_NONBLOCK))
    tracer = stream_into(lab, job, "pipe", flags)
    os.set_blocking(reader.fileno(), True)
    return tracer, reader


def test_a_reader_that_stalls_costs_the_capture_nothing(lab):
    job = lab.job()
    tracer, reader = piped(lab, job, ["--no-stacks"])
    with reader:
        job.do("churn 100000 1000")
        job.exit()
        tracer.until_written()
        assert tracer.child.is_running()
        lines = reader.readlines()
    results = tracer.finish()

    results.assert_nothing_lost()
    results.assert_books_equal(job.counts)
    others = [json.loads(line) for line in lines if '"kind":"memory"' not in line]
    dropped = others[-1]["dropped"]
    assert dropped == sum(loss["count"] for loss in of_kind(others, "loss")) > 0
    assert len(lines) - len(others) + len(of_kind(others, "process")) + dropped == 200000 + 2
    assert others[-1]["complete"] is False
    assert "too slow" in tracer.child.stderr.whole()


def test_the_recording_outlives_its_reader(lab):
    job = lab.job()
    tracer, reader = piped(lab, job)
    reader.close()
    job.do("hold 2 4064")
    tracer.child.stderr.expect("its reader left")
    job.do("hold 3 4064")
    tracer.stop().assert_books_equal(job.counts)


def test_a_stream_that_cannot_be_written_is_an_error(lab):
    job = lab.job()
    tracer = stream_into(lab, job, "/dev/full")
    job.do("hold 2 4064")
    tracer.child.signal(signal.SIGINT)
    tracer.finish(status=1).assert_books_equal(job.counts)
    assert "cannot write the stream: No space left" in tracer.child.stderr.whole()
