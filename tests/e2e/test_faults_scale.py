"""More stacks, libraries and events than usual, and a clock that jumps."""

import re
import shutil
import time

import pytest
from harness import build, faults
from harness.host import QUIET, require_library
from harness.results import frame_of, functions

pytestmark = pytest.mark.host_only

STACK_COUNT = 100_000


def size_of(number):
    """As in tests/workloads/faults/many.c."""
    return 32 * (number + 1)


def test_each_of_many_stacks_is_the_one_that_the_job_took(lab):
    """Each is taken twice. Its block's size says which it is, and the second block is kept."""
    count, job = faults.times(1000, STACK_COUNT), lab.job("many")
    tracer = lab.attach(job, flags=("--buffer", "1G" if faults.PERCENT else "32M", *QUIET))
    job.do(f"stacks {count} 0", f"stacks {count} 1")
    results = tracer.stop()

    results.assert_nothing_lost()
    results.assert_books_equal(job.counts)
    taken = {}
    for site in results.summary["sites"]:
        digits = [name[-1] for name in functions(site) if re.fullmatch(r"digit_\d", name or "")]
        assert len(digits) == 5 and "main" in functions(site)
        taken[int("".join(digits))] = (site["allocations"], site["live_bytes"])
    numbers = [n * 7919 % STACK_COUNT for n in range(count)]
    assert taken == {number: (2, number + 1) for number in numbers}


def copies(lab, original, count, name):
    return [shutil.copy(original, lab.folder(f"copy{n}") / name.format(n)) for n in range(count)]


def test_each_of_many_libraries_is_named_in_its_own_stacks(lab):
    """A third are there before the attach. A third are unloaded, and others take their place."""
    count, job = faults.times(30, 300), lab.job("many")
    paths = copies(lab, build.WORKLOADS / "plug_in.so", count, "plug_in_{}.so")
    job.do(*(f"load {n} {paths[n]}" for n in range(0, count, 3)))
    tracer = lab.attach(job, flags=QUIET)
    for n in range(count):
        job.do(*[f"load {n} {paths[n]}"] * (n % 3 > 0), f"call {n}", *[f"unload {n}"] * (n % 3 > 1))
    results = tracer.stop()

    results.assert_nothing_lost()
    results.assert_books_equal(job.counts)
    for n in range(count):
        frame = frame_of(results.site_holding(size_of(n)), "plug_in_allocate")
        assert frame["module"] == f"plug_in_{n}.so"


def test_each_of_many_copies_of_the_hal_is_probed_or_has_a_gap(lab):
    count, job = faults.times(4, 300), lab.job("many")
    paths = copies(lab, lab.libraries / "libascend_hal.so", count, "libascend_hal.so")
    early, late = range(count // 2), range(count // 2, count)
    job.do(*(f"load {n} {paths[n]}" for n in early))
    tracer = lab.attach(job, flags=QUIET)
    job.do(*(f"load {n} {paths[n]}" for n in late))
    tracer.until_captured(lambda summary: len(summary["gaps"]) == len(late))
    job.do(*(f"call {n}" for n in range(count)))
    results = tracer.stop()

    (book,) = results.books(job.pid)
    assert (book["allocations"], book["frees"]) == (count, count)
    assert sum(row["allocated_bytes"] for row in book["steps"]) == sum(map(size_of, range(count)))
    assert [gap["module"] for gap in results.summary["gaps"]] == ["libascend_hal.so"] * len(late)
    assert results.summary["complete"] is False
    faults.assert_nothing_attached(job.pid)


def calls_seen(results, job):
    figures = ("allocations", "frees", "unmatched_frees")
    return sum(book[figure] for book in results.books(job.pid) for figure in figures)


def test_a_tiny_ring_under_many_threads_counts_what_it_drops(lab):
    job = lab.job()
    tracer = lab.attach(job, flags=("--buffer", "64K", *QUIET))
    job.do(f"swap 8 {faults.times(2000, 100_000)}")
    with tracer.child.paused():
        job.do("swap 8 500")
    results = tracer.stop()

    (theirs,), lost = job.counts["books"], results.summary["lost"]["events"]
    assert calls_seen(results, job) + lost == theirs["allocations"] + theirs["frees"]
    assert sum(loss["events"] for loss in results.summary["losses"]) == lost > 0
    assert {loss["pid"] for loss in results.summary["losses"]} == {job.pid}


def test_what_a_stopped_tracer_missed_is_located_in_time(lab):
    job, durations = lab.job(), [0]
    spawned = time.monotonic_ns()
    tracer = lab.attach(job, flags=("--buffer", "64K", *QUIET))
    tracing = time.monotonic_ns()

    def has_grown(summary):
        durations.append(summary["duration_ns"])
        return durations[-1] > durations[-2] and summary["books"]

    tracer.until_captured(has_grown, lambda: job.do("churn 1 1000"))
    drained = durations[-1]
    tracer.until_captured(has_grown, lambda: job.do("churn 1 1000"))
    with tracer.child.paused():
        began = time.monotonic_ns()
        job.do("churn 2000 1000")
        ended = time.monotonic_ns()
    tracer.until_captured(lambda summary: summary["lost"]["events"])
    counted = time.monotonic_ns()
    job.do("keep 4096")
    results = tracer.stop()

    (loss,), (theirs,) = results.summary["losses"], job.counts["books"]
    assert calls_seen(results, job) + loss["events"] == theirs["allocations"] + theirs["frees"]
    # The capture's own clock began between the first two moments.
    assert drained <= loss["from_ns"] < began - spawned
    assert ended - tracing < loss["to_ns"] < counted - spawned
    assert loss["pid"] == job.pid and results.site_holding(4096)["native"]


class WallClock:
    """That of the tracer alone, by libfaketime. Monotonic time stays true."""

    def __init__(self, lab):
        self._file = lab.path / "clock"
        self.environment = {
            "LD_PRELOAD": str(require_library("faketime/libfaketimeMT.so.1")),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "NO_FAKE_STAT": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        self.set("+0")

    def set(self, offset):
        self._file.with_suffix(".new").write_text(offset)
        self._file.with_suffix(".new").rename(self._file)


def test_a_wall_clock_that_jumps_changes_no_time_or_figure(lab):
    clock, job = WallClock(lab), lab.job()
    clock.set("+400d")
    began = time.time()
    tracer = lab.attach(job, flags=("--duration", "1h"), environment=clock.environment)
    for count, offset in enumerate(("-3000d", "+3000d", "-1h"), 1):
        clock.set(offset)
        job.do("keep 4096")
        tracer.until_captured(lambda s: any(b["allocations"] == count for b in s["books"]))
    results, took = tracer.stop(), time.time() - began

    results.assert_nothing_lost()
    results.assert_books_equal(job.counts)
    assert results.summary["duration_ns"] < took * 1e9
    seconds = [int(row["Timestamp(ns)"]) / 1e9 - 400 * 86400 - began for row in results.rows]
    assert seconds == sorted(seconds) and 0 < seconds[0] and seconds[-1] < took


def test_a_run_after_the_clock_went_back_is_still_the_newest(lab):
    clock, job, folder = WallClock(lab), lab.job(), lab.path / "results"
    for offset, size in (("+0", 4096), ("-1h", 8192)):
        clock.set(offset)
        tracer = lab.attach(job, flags=QUIET, folder=folder, environment=clock.environment)
        job.do(f"keep {size}")
        tracer.stop()

    faults.reported(lab, folder).assert_books_equal(job.counts)
