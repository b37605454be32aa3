"""A launched command behaves as if it had been run directly."""

import json
import os
import signal

import pytest

from harness.terminal import CTRL_C, Terminal

SIGNALLED = r'\{"signalled": true\}'


@pytest.mark.parametrize(
    "sender, number",
    [
        ("to-tracer", signal.SIGINT),
        ("to-tracer", signal.SIGTERM),
        ("to-group", signal.SIGINT),
        ("to-group", signal.SIGTERM),
        ("terminal", signal.SIGINT),
    ],
)
def test_the_command_gets_a_signal_once_and_the_recording_ends(lab, sender, number):
    tracer, job = lab.launch(terminal=Terminal() if sender == "terminal" else None)
    job.do("catch-signals", "hold 3 1000")
    if sender == "to-tracer":
        tracer.child.signal(number)
    elif sender == "to-group":
        os.killpg(tracer.child.pid, number)
    else:
        tracer.child.type(CTRL_C)
    tracer.child.stdout.expect(SIGNALLED)
    tracer.until_written()

    assert job.do(f"signal-count {number:d}") == 1
    job.exit()
    results = tracer.finish()
    assert tracer.child.stdout.whole().count("signalled") == 1
    results.assert_books_equal(job.counts)
    results.assert_nothing_lost()


def test_a_command_that_dies_of_the_signal_gives_a_shells_status(lab):
    tracer, job = lab.launch()
    job.do("hold 3 1000")
    tracer.child.signal(signal.SIGTERM)

    tracer.finish(128 + signal.SIGTERM).assert_books_equal(job.counts)


def test_duration_detaches_and_waits_for_the_command(lab):
    tracer, job = lab.launch(flags=["--duration", "1"])
    tracer.until_written()
    job.do("hold 3 1000")
    assert tracer.child.is_running()
    job.exit(5)
    results = tracer.finish(5)

    assert results.summary["complete"] is True
    assert results.books(job.pid) == []


def test_the_command_keeps_its_stdout_and_its_status(lab):
    tracer, job = lab.launch()
    job.do("hold 3 1000")
    job.exit(7)
    tracer.finish(7).assert_books_equal(job.counts)

    replies = tracer.child.stdout.whole().splitlines()
    assert [json.loads(line)["pid"] for line in replies] == [job.pid, job.pid]
    assert "hold_blocks" in tracer.child.stderr.whole()


def test_the_command_inherits_nothing_of_the_tracers(lab):
    script = "ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; ulimit -l; env"
    direct = lab.start("sh", "-c", script)
    tracer = lab.tracer("--", "sh", "-c", script)
    tracer.finish()

    assert sorted(tracer.child.stdout.whole().split("\n")) == sorted(
        direct.stdout.whole().split("\n")
    )


def test_arguments_are_not_stored(lab):
    """They can hold secrets."""
    command = [lab.workload("job"), "keep 4096", "keep 32 --token=hunter2"]
    tracer = lab.tracer("--", *command, libraries=lab.libraries)
    commands = [process["command"] for process in tracer.finish().summary["processes"]]

    assert any("job" in text for text in commands)
    assert not any("hunter2" in text for text in commands)


def test_a_request_for_a_checkpoint_reaches_the_command_and_the_recording_goes_on(lab):
    script = (
        'trap "echo checkpoint" USR2; echo ready; until read -r _; do :; done; "$0" "keep 4096"'
    )
    tracer = lab.tracer("--", "sh", "-c", script, lab.workload("job"), libraries=lab.libraries)
    tracer.child.stdout.expect("ready")
    tracer.child.signal(signal.SIGUSR2)
    tracer.child.stdout.expect("checkpoint")
    tracer.child.type("\n")
    job = tracer.launched_job()

    assert tracer.finish().site_holding(4096)["pid"] == job.pid
    assert tracer.child.stdout.whole().count("checkpoint") == 1


@pytest.mark.host_only
@pytest.mark.parametrize(
    "number, blocked, is_passed_on",
    [
        (signal.SIGUSR2, "=USR2", True),
        (signal.SIGUSR2, "", False),
        (signal.SIGRTMIN, "=USR2,RTMIN", False),
    ],
)
def test_a_snapshot_reaches_only_a_command_that_expects_sigusr2(lab, number, blocked, is_passed_on):
    """Any blocks every signal for a moment in pthread_create, after which it would die."""
    command = ("env", f"--block-signal{blocked}", lab.workload("job"))
    tracer = lab.tracer("--format", "none", "--", *command, libraries=lab.libraries)
    job = tracer.launched_job()
    tracer.child.signal(number)
    tracer.child.stderr.expect("Saved a snapshot")

    with open(f"/proc/{job.pid}/status") as status:
        (pending,) = (int(line.split()[1], 16) for line in status if line.startswith("ShdPnd"))
    assert pending == is_passed_on << (number - 1)


def test_a_library_path_that_the_command_sets_for_itself_is_foreseen(lab):
    tracer = lab.tracer("--", "env", f"LD_LIBRARY_PATH={lab.libraries}", lab.workload("train"))
    summary = tracer.finish().summary

    assert summary["gaps"] == []
    assert summary["steps"]["count"] == 20
