"""Forks and execs are followed from their first instruction."""

from types import SimpleNamespace

import pytest

from harness.results import assert_calls, frame_of


@pytest.fixture(scope="module", params=["launched", "attached"])
def family(shared_lab, request):
    if request.param == "launched":
        tracer, job = shared_lab.launch()
    else:
        job = shared_lab.job()
        tracer = shared_lab.attach(job)
    job.do("hold 2 1000")
    # The tracer looks only when both workers are long gone.
    with tracer.child.paused():
        forked = job.run_worker("fork-worker 4096")
        executed = job.run_worker("exec-worker keep 8192")
    before_exec = job.counts
    job.do("exec", "keep 12288")
    job.exit()
    return SimpleNamespace(
        results=tracer.finish(),
        forked=forked,
        executed=executed,
        before_exec=before_exec,
        after_exec=job.counts,
    )


def test_a_worker_that_lives_for_20_ms_has_named_stacks(family):
    family.results.assert_books_equal(family.forked)
    site = family.results.site_holding(4096, family.forked["pid"])
    assert_calls(site, "halMemAlloc", "rtMalloc", "short_lived_worker", "fork_worker", "main")
    assert frame_of(site, "short_lived_worker")["line"] == family.forked["result"]


def test_a_worker_that_execs_has_named_stacks(family):
    family.results.assert_books_equal(family.executed)
    site = family.results.site_holding(8192, family.executed["pid"])
    assert_calls(site, "halMemAlloc", "rtMalloc", "keep_directly", "main")
    assert frame_of(site, "keep_directly")["line"] == family.executed["result"]


def test_an_exec_starts_new_books_under_the_same_pid(family):
    books = sorted(family.results.books(family.after_exec["pid"]), key=lambda b: b["process"])
    expected = family.before_exec["books"] + family.after_exec["books"]
    assert [book["live_bytes"] for book in books] == [book["live_bytes"] for book in expected]
    assert_calls(family.results.site_holding(12288), "keep_directly", "main")
    family.results.assert_nothing_lost()


def test_a_call_in_progress_when_the_tracer_learns_of_the_exec_is_counted(lab):
    tracer, job = lab.launch()
    with tracer.child.paused():
        job.do("exec", "keep 4096", "hold-slowly 8192")
    tracer.until_captured(lambda summary: summary["books"])
    job.do("return")
    job.exit()

    tracer.finish().assert_books_equal(job.counts)
