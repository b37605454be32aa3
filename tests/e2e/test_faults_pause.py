"""--reachability holds its target, which must go on unharmed whatever becomes of the tracer."""

import os
import signal
from pathlib import Path

import pytest
from harness import faults
from harness.child import poll
from harness.host import QUIET, status_of, thread_states

pytestmark = pytest.mark.host_only


def watched_job(lab, waiters):
    job = lab.job("busy")
    tracer = lab.attach(job, flags=("--reachability", *QUIET))
    job.do(f"wait {waiters}")
    poll(lambda: set(thread_states(job.pid)) == {"S"}, "the threads to wait")
    return job, tracer


def threads_of(job):
    return [int(path.name) for path in Path(f"/proc/{job.pid}/task").iterdir()]


def assert_no_wait_failed(job):
    poll(lambda: set(thread_states(job.pid)) == {"S"}, "the threads to wait again")
    faults.assert_nothing_attached(job.pid)
    assert job.do("stop") == {"interruptions": 0}


@pytest.mark.parametrize("number", range(faults.times(1, 10)))
def test_a_kill_while_threads_are_being_stopped_fails_no_wait(lab, number):
    job, tracer = watched_job(lab, 300)
    threads = threads_of(job)
    tracer.child.signal(signal.SIGINT)
    # Without a sleep, since the pause is short.
    while status_of(job.pid, "State", threads[29 * number + 1]) == "S":
        if tracer.child.stderr.text.count("Paused") or not tracer.child.is_running():
            break
    tracer.child.signal(signal.SIGKILL)
    tracer.child.wait()

    assert_no_wait_failed(job)


def test_a_kill_while_an_ignored_signal_is_being_passed_fails_no_wait(lab):
    job, tracer = watched_job(lab, 1)
    warden = int(status_of(job.pid, "TracerPid"))
    os.kill(warden, signal.SIGSTOP)
    poll(lambda: status_of(warden, "State") == "T", "the warden to stop")
    os.kill(threads_of(job)[1], signal.SIGWINCH)
    poll(lambda: "t" in thread_states(job.pid), "the signal")
    tracer.child.signal(signal.SIGKILL)
    tracer.child.wait()
    os.kill(warden, signal.SIGCONT)

    assert_no_wait_failed(job)


def test_a_stopped_tracer_holds_no_exit_for_long(lab):
    job, tracer = watched_job(lab, 1)
    with tracer.child.paused():
        job.exit(9)
        assert job.child.wait() == 9
    results = tracer.finish()

    # On a busy host, another says that its processes could not be followed meanwhile.
    (notice,) = (text for text in results.summary["notices"] if "scanned" in text)
    assert f"process {job.pid} was not scanned" in notice and "tracer was stopped" in notice
    assert {site["unreachable_blocks"] for site in results.summary["sites"]} == {None}
