"""Pid namespaces and seccomp filters."""

from harness.containers import NEW_PID_NAMESPACE
from harness.results import assert_calls


def test_a_tracer_inside_a_pid_namespace_uses_its_pids(lab):
    outsider = lab.job()
    tracer, job = lab.launch(prefix=NEW_PID_NAMESPACE)
    outsider.do("hold 7 1000")
    job.do("hold 3 1000")
    worker = job.run_worker("fork-worker 4096")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    results.assert_books_equal(worker)
    assert len(results.summary["books"]) == 2
    assert_calls(results.site_holding(4096), "halMemAlloc", "short_lived_worker", "main")


def test_a_job_inside_a_pid_namespace_is_known_by_the_tracers_pid_for_it(lab):
    tracer = lab.tracer("--", *NEW_PID_NAMESPACE, lab.workload("job"), libraries=lab.libraries)
    job = tracer.launched_job()
    job.do("hold 3 1000", "keep 4096")
    job.exit()
    results = tracer.finish()

    (book,) = results.summary["books"]
    assert job.pid == 1 and book["pid"] != 1
    results.assert_books_equal(dict(job.counts, pid=book["pid"]))
    assert_calls(results.site_holding(4096), "halMemAlloc", "keep_directly", "main")


def test_a_target_and_a_bystander_under_seccomp_survive(lab):
    """On some kernels a return probe makes a system call, which old filters do not know."""
    target, bystander = jobs = lab.job(), lab.job()
    for job in jobs:
        job.do("sandbox")
    tracer = lab.attach(target)
    for job in jobs:
        job.do("hold 3 1000", "release 1", "mark sandboxed", "start-range step start", "end-range")
    results = tracer.stop()

    results.assert_books_equal(target.counts)
    assert results.books(bystander.pid) == []
    for job in jobs:
        job.exit()
        assert job.child.wait() == 0
