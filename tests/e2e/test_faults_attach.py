"""Probes come and go on a job that throws, jumps, takes signals and switches stacks."""

import os
import platform
import random
import re
import signal
import time

import pytest
from harness import build, faults
from harness.host import QUIET
from harness.results import functions

pytestmark = pytest.mark.host_only

# A return probe cannot follow a thread that leaves a call for another stack and calls again there.
ROUTES = {"default": ((), faults.JUMPS), "exits": (("--no-return-probes",), faults.SWITCHES)}


@pytest.mark.parametrize(
    "way, count",
    faults.first(1, [("default", faults.times(3, 1000)), ("exits", faults.times(3, 200))]),
)
def test_probes_are_placed_and_removed_over_and_over(lab, way, count):
    flags, daring = ROUTES[way]
    job = faults.set_going(lab.job("busy"), 1000, daring)
    tracer = lab.start(build.BUILD / "faults/reattach", job.pid, *flags)
    tracer.stdout.expect("done")

    for _ in range(count):
        for order, probed in (("detach", set()), ("attach", {"libascend_hal.so", "libc.so.6"})):
            tracer.type(order + "\n")
            tracer.stdout.expect("done")
            changed = faults.changed_code(job.pid)
            assert changed >= probed and bool(changed) == bool(probed)
    assert job.do("stop") == faults.untraced_output(lab, daring)


@pytest.mark.parametrize("way", faults.first(1, ROUTES))
def test_whole_recordings_follow_one_another(lab, way):
    flags, daring = ROUTES[way]
    job = faults.set_going(lab.job("busy"), 1000, daring)

    for _ in range(faults.times(1, 20)):
        tracer = lab.tracer("-p", job.pid, "--host-heap", "--api", *flags, *QUIET).until_tracing()
        bpf_objects = faults.bpf_objects_of(tracer.child.pid)
        time.sleep(0.1)
        results = tracer.stop()
        assert results.books(job.pid) and results.books(job.pid, "heap")
        faults.assert_nothing_attached(job.pid, bpf_objects)
    assert job.do("stop") == faults.untraced_output(lab, daring)


@pytest.mark.parametrize("second", faults.first(1, ROUTES))
def test_two_tracers_both_have_exact_books(lab, second):
    job = lab.job("busy")
    tracers = [lab.attach(job, flags=(*flags, *QUIET)) for flags in ((), ROUTES[second][0])]
    faults.set_going(job, 2000, faults.SIGNALS)
    time.sleep(faults.times(0.3, 3))
    output = job.do("stop")

    for tracer in tracers:
        results = tracer.stop()
        results.assert_nothing_lost()
        faults.assert_threaded_books_equal(results, job.counts)
        # A return probe of either must not cut the stacks of the other.
        for site in results.summary["sites"]:
            assert re.search("::(perform|tick|be_coroutine)", str(functions(site)))
    assert output == faults.untraced_output(lab, faults.SIGNALS)


def test_a_tracer_stays_exact_while_another_comes_and_goes(lab):
    job = lab.job("busy")
    tracer = lab.attach(job, flags=QUIET)
    faults.set_going(job, 5000, faults.SIGNALS)
    for number in faults.first(1, (signal.SIGKILL, signal.SIGINT) * 3):
        other = lab.tracer("-p", job.pid, *QUIET).until_tracing()
        other.child.signal(number)
        other.child.wait()
    job.do("stop")

    faults.assert_threaded_books_equal(tracer.stop(), job.counts)


def test_calls_that_coroutines_interleave_are_all_seen_at_their_exits(lab):
    job = lab.job("busy")
    tracer = lab.attach(job, flags=("--no-return-probes", *QUIET))
    faults.set_going(job, 2000, faults.SWITCHES)
    time.sleep(0.2)
    job.do("stop")
    results = tracer.stop()

    faults.assert_threaded_books_equal(results, job.counts)
    assert any("be_coroutine" in str(functions(site)) for site in results.summary["sites"])


def test_a_thread_cancelled_inside_the_hal_is_unwound_unless_a_return_probe_is_in_the_way(lab):
    job = lab.job("busy")
    tracer = lab.attach(job, flags=("--no-return-probes", *QUIET))
    assert job.do("cancel") == 1
    tracer.stop()

    lab.attach(job, flags=QUIET)
    assert job.do("cancel") == (platform.machine() == "aarch64")


@pytest.mark.parametrize("number", range(faults.times(1, 40)))
def test_a_target_that_exits_during_the_attach(lab, number):
    """Every other one stays a zombie. The first ends before the tracer begins."""
    job = lab.job()
    job.do("hold 2 4064")
    tracer = lab.tracer("-p", job.pid, *QUIET, *(("--reachability",) if number % 4 == 3 else ()))
    time.sleep(number and 0.001 * 1000 ** random.Random(f"{faults.SEED} {number}").random())
    job.exit()
    os.waitid(os.P_PID, job.pid, os.WEXITED | (os.WNOWAIT if number % 2 else 0))
    status, said = tracer.child.wait(), tracer.child.stderr.whole()

    if status:
        assert status == 1 and ("no such process" in said or "ended during the attach" in said)
        assert not any(tracer.folder.glob("*.mslk"))
    else:
        books = tracer.finish().books(job.pid)
        assert "Tracing" in said and not any(book["allocations"] for book in books)
