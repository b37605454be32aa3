"""--all-npus. It also sees any other job on the machine, so these tests go by pid."""

import pytest


def counter_values(trace, pid):
    return [e["args"]["size"] for e in trace if e.get("ph") == "C" and e["pid"] == pid]


@pytest.mark.parametrize(
    "flags",
    [
        pytest.param([], id="interrupted"),
        pytest.param(["--duration", "5"], id="duration", marks=pytest.mark.host_only),
    ],
)
def test_unrelated_jobs_get_separate_books_and_counters(lab, flags):
    first = lab.job(libraries=lab.install("8.1", "plain"))
    second = lab.job(libraries=lab.install("9.2", "protected"))
    tracer = lab.tracer("--all-npus", *flags).until_tracing()
    first.do("hold 3 4064", "release 1")
    second.do("hold 2 8160", "device 1")
    results = tracer.finish() if flags else tracer.stop()

    results.assert_books_equal(first.counts)
    results.assert_books_equal(second.counts)
    for job in (first, second):
        for book in job.counts["books"]:
            values = counter_values(results.trace(f"npu{book['device']}"), job.pid)
            assert (max(values), values[-1]) == (book["peak_bytes"], book["live_bytes"])


def test_it_waits_for_jobs_that_start_later(lab):
    tracer = lab.tracer("--all-npus").until_tracing()
    pioneer = lab.job()
    tracer.until_captured(
        lambda summary: any(book["pid"] == pioneer.pid for book in summary["books"]),
        nudge=lambda: pioneer.do("hold 1 1000"),
    )
    # The library is known by now, so the next job is traced from its first call.
    follower = lab.job()
    follower.do("device 0", "hold 3 1000", "release 1")
    for job in (pioneer, follower):
        job.exit()
        assert job.child.wait() == 0
    assert tracer.child.is_running()

    tracer.stop().assert_books_equal(follower.counts)
