"""SIGKILL at random moments of every mode harms no target and leaves nothing attached."""

import contextlib
import itertools
import json
import os
import random
import signal
import time
from dataclasses import dataclass

import pytest
from harness import build, faults
from harness.child import poll
from harness.job import Job

pytestmark = pytest.mark.host_only

SECOND = 10**9
PHASES = ("recording", "starting", "ending")


@dataclass
class Mode:
    way: str = "-p"
    flags: tuple = ()
    in_python: bool = False
    pause_us: int = 5000


MODES = {
    "launch": Mode("launch"),
    "pid": Mode(),
    "reachability": Mode(flags=("--reachability",)),
    "all-npus": Mode("all-npus"),
    "host-heap": Mode(flags=("--host-heap",)),
    "api": Mode(flags=("--api",)),
    "python-trace": Mode(flags=("--python-trace",), in_python=True),
    "rolling": Mode(flags=("--max-disk", "256K"), pause_us=1000),
    "stream": Mode(flags=("--stream",)),
    "top": Mode("top", ("--interval", "100ms")),
}
KILLS = faults.first(3, list(itertools.product(range(20), MODES)))


@pytest.fixture(scope="module")
def usual_output(shared_lab):
    return faults.untraced_output(shared_lab)


@pytest.fixture(scope="module")
def start_up():
    """How long the latest tracer took to say that it was tracing."""
    return {"seconds": 0.3}


class Run:
    """A job and its tracer. A launched job is known only once it has begun."""

    def __init__(self, lab, mode):
        command = faults.busy_python(lab) if mode.in_python else [lab.workload("busy")]
        self.mode, self.folder, self.job = mode, lab.path / "results", None
        record = (build.PROGRAM, "-o", self.folder, *mode.flags)
        if mode.way == "launch":
            self.child = lab.start(*record, "--", *command, libraries=lab.libraries)
            self.pid = self.child.pid
            return
        if mode.way == "all-npus":
            self.job, enter = faults.job_in_own_namespace(lab, command)
            words = (*enter, *record, "--all-npus")
        else:
            self.job = Job(lab.start(*command, libraries=lab.libraries))
            top = (build.PROGRAM, "top", *mode.flags)
            words = (*(top if mode.way == "top" else record), "-p", self.job.pid)
        faults.set_going(self.job, mode.pause_us)
        self.child = lab.start(*words)
        self.pid = self.child.pid
        if mode.way == "all-npus":
            (self.pid,) = poll(lambda: faults.children_of(self.child.pid), "nsenter's child")

    def meet_launched_job(self):
        if not self.job:
            self.job = faults.set_going(Job(self.child), self.mode.pause_us)

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):  # it may have finished
            os.kill(self.pid, number)


def assert_files_whole(folder):
    """test_faults_output.py examines every format."""
    for path in (*folder.glob("*.json"), *folder.glob("trace/*.json")):
        json.loads(path.read_bytes())
    for path in folder.glob("*.html"):
        assert path.read_text().rstrip().endswith("</script>")


@pytest.mark.parametrize("number, name", KILLS, ids=[f"{name}-{n}" for n, name in KILLS])
def test_a_killed_tracer_leaves_no_trace_but_its_capture(lab, usual_output, start_up, number, name):
    chance = random.Random(f"{faults.SEED} {name} {number}").random()
    phase = PHASES[(number + list(MODES).index(name)) % len(PHASES)]
    run, began_at = Run(lab, MODES[name]), time.monotonic_ns()
    tracing_at = stopped_at = None

    if phase == "starting":
        time.sleep(chance * start_up["seconds"])
    else:
        run.child.stderr.expect("Tracing")
        tracing_at = time.monotonic_ns()
        start_up["seconds"] = (tracing_at - began_at) / SECOND
        run.meet_launched_job()
        assert "libascend_hal.so" in faults.changed_code(run.job.pid)
        time.sleep(0.5 + 2 * chance if phase == "recording" else 0.3)
    bpf_objects = faults.bpf_objects_of(run.pid)
    assert bpf_objects or phase == "starting"
    if phase == "ending":
        stopped_at = time.monotonic_ns()
        if run.mode.way == "launch":
            assert run.job.do("stop") == usual_output
            run.job.exit()
        else:
            run.signal(signal.SIGINT)
        time.sleep(0.001 * 500**chance)  # the first steps are the shortest
    helpers = faults.children_of(run.pid)
    run.signal(signal.SIGKILL)
    killed_at = time.monotonic_ns()
    run.child.wait()

    if run.mode.way == "launch" and phase != "recording":
        # The command has ended, was never let begin, or has only just begun.
        poll(lambda: not any(faults.bpf_object_exists(*each) for each in bpf_objects), "BPF to go")
        poll(lambda: run.child.stdout.text or all(map(faults.has_ended, helpers)), "the command")
    has_job = run.mode.way != "launch" or (phase != "ending" and run.child.stdout.text)
    due = 0
    if has_job:
        run.meet_launched_job()
        faults.assert_nothing_attached(run.job.pid, bpf_objects)
        assert run.job.do("stop") == usual_output
        due = run.job.do(f"tick-before {min(killed_at - SECOND, stopped_at or killed_at)}")
        due *= due > run.job.do(f"tick-before {(tracing_at or killed_at) + SECOND // 20}")
        run.job.exit()
    poll(lambda: all(map(faults.has_ended, helpers)), "the tracer's helpers to end")

    assert_files_whole(run.folder)
    if run.mode.way != "top" and (tracing_at or any(run.folder.glob("*.mslk"))):
        summary = faults.reported(lab, run.folder).summary
        ticks = [book for book in summary["books"] if book["device"] == faults.TICK_DEVICE]
        assert max((book["peak_bytes"] for book in ticks), default=0) >= due
        assert phase == "ending" or summary["complete"] is False
