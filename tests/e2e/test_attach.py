"""Attaching to running processes with -p."""

import signal

import pytest

from harness.job import Job
from harness.results import assert_calls, frame_of


def test_a_job_killed_after_a_late_attach_keeps_every_block_and_name(lab):
    job = lab.job()
    job.do("init", "device 0", "hold 6 1000")
    tracer = lab.attach(job)
    line = job.do("release 4", "hold 5 4064")
    job.do("release 2")
    job.child.signal(signal.SIGKILL)
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    results.assert_nothing_lost()
    (book,) = results.books(job.pid)
    assert (book["device"], book["unmatched_frees"]) == (0, 4)
    site = results.site_holding(3 * 4096)
    assert_calls(site, "halMemAlloc", "rtMalloc", "hold_blocks", "main")
    assert frame_of(site, "hold_blocks")["line"] == line
    assert "before" in tracer.child.stdout.whole(), "the report must say what it did not see"


def test_unmatched_frees_are_not_guessed_onto_one_of_two_devices(lab):
    job = lab.job()
    job.do("device 0", "device 1", "hold 3 1000")
    tracer = lab.attach(job)
    job.do("keep 4096", "device 0", "keep 8192", "release 3")
    results = tracer.stop()

    results.assert_books_equal(job.counts)
    unmatched = {book["device"]: book["unmatched_frees"] for book in results.books(job.pid)}
    assert unmatched == {0: 0, 1: 0, None: 3}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_detaches_and_leaves_the_job_running(lab, number):
    job = lab.job()
    tracer = lab.attach(job)
    job.do("hold 3 1000")
    results = tracer.stop(number)

    results.assert_books_equal(job.counts)
    results.assert_nothing_lost()
    job.do("release 3")
    job.exit()
    assert job.child.wait() == 0
    assert "hold_blocks" in tracer.child.stdout.whole()
    notices = tracer.child.stderr.whole().splitlines()
    assert sum(line.startswith("Tracing") for line in notices) == 1


def test_duration_ends_the_recording(lab):
    job = lab.job()
    results = lab.attach(job, flags=["--duration", "1"]).finish()

    assert results.summary["complete"] is True
    job.do("churn 1 1000")


def test_two_targets_have_their_own_books_and_a_bystander_has_none(lab):
    first, second, bystander = lab.job(), lab.job(), lab.job()
    tracer = lab.attach(first, second)
    latecomer = lab.job()
    for job in (bystander, latecomer):
        job.do("hold 9 4064", "mark not mine")
        job.run_worker("fork-worker 4096")
    first.do("hold 2 4064")
    second.do("hold 3 4064", "release 2")
    results = tracer.stop()

    results.assert_books_equal(first.counts)
    results.assert_books_equal(second.counts)
    targets = {first.pid, second.pid}
    assert {process["pid"] for process in results.summary["processes"]} == targets
    assert {int(row["Process Id"]) for row in results.rows} == targets
    addresses = [row["Ptr"] for row in results.events("MALLOC")]
    assert len(set(addresses)) == 3, "the two jobs should have used the same addresses"


def test_a_launchers_workers_are_traced_both_present_and_future(lab):
    """The launcher itself maps no Ascend library."""
    launcher = lab.start("sh", "-c", '"$0"; "$0"; :', lab.workload("job"), libraries=lab.libraries)
    present = Job(launcher)
    tracer = lab.tracer("-p", launcher.pid).until_tracing()
    present.do("hold 2 1000")
    present.exit()
    future = Job(launcher)
    future.do("hold 3 1000")
    future.exit()
    results = tracer.finish()

    results.assert_books_equal(present.counts)
    results.assert_books_equal(future.counts)


def test_tracing_outlives_the_main_thread(lab):
    job = lab.job()
    tracer = lab.attach(job)
    job.do("hold 1 1000", "end-main-thread", "keep 4096")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    assert_calls(results.site_holding(4096), "keep_directly", "serve_after_main_thread")
