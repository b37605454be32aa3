"""A tracer that falls behind or dies never harms its target, and says what it missed."""

import json
import signal

SMALL_RING = ["--buffer", "64K"]


def record_while_stalled(lab, command):
    job = lab.job()
    tracer = lab.attach(job, flags=SMALL_RING)
    with tracer.child.paused():
        job.do(command)
    return tracer.stop(), job


def test_stacks_are_dropped_before_events(lab):
    rounds = 70  # their events fit in a quarter of the buffer on either back end
    results, job = record_while_stalled(lab, f"churn {rounds} 1000")

    results.assert_books_equal(job.counts)
    assert results.summary["complete"] is True
    lost, sites = results.summary["lost"], results.summary["sites"]
    assert lost["events"] == 0
    assert 0 < lost["stacks"] < rounds
    assert sum(site["allocations"] for site in sites if site["native"]) == rounds - lost["stacks"]
    assert sum(site["allocations"] for site in sites) == rounds


def test_events_received_and_lost_add_up(lab):
    results, job = record_while_stalled(lab, "churn 2000 1000")

    (theirs,) = job.counts["books"]
    figures = ("allocations", "frees", "unmatched_frees")
    received = sum(book[figure] for book in results.books(job.pid) for figure in figures)
    lost = results.summary["lost"]["events"]
    assert received > 0 and lost > 0
    assert received + lost == theirs["allocations"] + theirs["frees"]
    assert results.summary["complete"] is False
    assert "lost" in results.child.stdout.whole().lower()


def test_a_killed_tracer_leaves_its_command_unharmed_and_a_capture_that_opens(lab):
    tracer, job = lab.launch()
    job.do("hold 5 4064")
    tracer.until_captured(lambda summary: any(b["allocations"] == 5 for b in summary["books"]))
    tracer.child.signal(signal.SIGKILL)
    assert tracer.child.wait() == -signal.SIGKILL

    job.do("churn 10 1000", "release 5", "mark still here")
    job.exit()
    report = lab.run_program("report", "--json", *tracer.folder.glob("*.mslk"))
    assert report.wait() == 0
    summary = json.loads(report.stdout.whole())
    assert summary["complete"] is False
    assert [book["live_bytes"] for book in summary["books"]] == [5 * 4096]
