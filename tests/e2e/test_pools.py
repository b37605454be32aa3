"""torch_npu's pools, through the function that gets their records."""

import pytest

from harness.job import Job
from harness.pools import (
    assert_pools_equal,
    notices_about,
    own_pool,
    pool_job,
    pool_libraries,
    route_of,
)
from harness.results import assert_calls

MIB = 1 << 20
BY_ANCHOR = "report function, by anchor text"
EXPANDABLE = {"PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}


def work(job, rounds):
    job.do(f"churn {rounds} 1", "workspace 100", f"workspace {3 * MIB}", "workspace 100 7")
    job.do("empty-cache", "workspace 100", f"weight {3 * MIB} 2")
    waiting = job.do("tensor 5000")
    job.do(f"record-stream {waiting} 9", f"free {waiting}")
    assert own_pool(job)["active"] > own_pool(job)["allocated"]


def test_a_stripped_librarys_books_equal_its_totals(lab):
    jobs = [pool_job(lab, name) for name in ("gcc-new", "gcc-old", "clang-new", "clang-old")]
    tracer = lab.attach(*jobs)
    for job in jobs:
        work(job, 40)
    results = tracer.stop()

    results.assert_nothing_lost()
    assert results.summary["notices"] == []
    for job in jobs:
        assert route_of(results.summary, job) == BY_ANCHOR
        assert_pools_equal(results, job)
        results.assert_books_equal(job.counts)
        site = results.site_holding(2 * (3 * MIB + 512), job.pid)
        assert_calls(site, "make_weight", "main")


def provoke(job):
    """Gives each reply's result, and the layer and size of each failure that the job caught."""
    commands = [
        f"capacity {100 * MIB}",
        f"tensor {60 * MIB - 512}",
        "free 1",
        f"tensor {70 * MIB - 512}",  # only after the cache is emptied
        f"tensor {50 * MIB - 512}",
        f"tensor {50 * MIB - 512}",
        "ask-and-throw",
        "tensor 100",
        f"rethrow {40 * MIB - 512}",
        f"workspace {44 * MIB - 512}",
        "free 2",
        "fraction 0.5",
        f"tensor {80 * MIB}",  # the driver is never asked
        f"tensor {12 * MIB}",
    ]
    caught = [("pta", 50 * MIB), ("pta", 50 * MIB), ("pta", 40 * MIB)]
    caught += [("pta_workspace", 44 * MIB), ("pta", None)]
    return [job.do(command) for command in commands], caught


def test_each_caught_oom_is_reported_once_and_the_job_goes_on(lab):
    untraced, job = pool_job(lab), pool_job(lab)
    expected, _ = provoke(untraced)
    tracer = lab.attach(job)
    replies, caught = provoke(job)
    job.exit()
    results = tracer.finish()

    assert job.child.wait() == 0
    assert replies == expected
    assert {**job.counts, "pid": 0} == {**untraced.counts, "pid": 0}
    assert job.counts["ooms"] == len(caught)
    assert [(oom["layer"], oom["size"]) for oom in results.summary["ooms"]] == caught
    assert {oom["device"] for oom in results.summary["ooms"]} == {0}
    sites = {site["id"]: site for site in results.summary["sites"]}
    assert_calls(sites[results.summary["ooms"][-1]["site"]], "make_tensor", "main")
    results.assert_nothing_lost()
    assert_pools_equal(results, job)


@pytest.mark.parametrize("settings, size", [({}, 60), (EXPANDABLE, 40)], ids=["plain", "pieces"])
def test_an_oom_before_the_throw_has_a_probe_is_still_the_pools(lab, settings, size):
    """An expandable segment gets one piece of 20 MiB, and is refused the second."""
    job = pool_job(lab, **settings)
    tracer = lab.attach(job)
    with tracer.child.paused():
        job.do("fork", f"capacity {100 * MIB}", f"tensor {60 * MIB - 512}")
        job.do(f"tensor {60 * MIB - 512}", f"workspace {44 * MIB - 512}", f"outside {50 * MIB}")
    child = job.counts
    ooms = tracer.stop().summary["ooms"]

    assert child["pid"] != job.pid and child["ooms"] == 2
    assert [(oom["layer"], oom["size"]) for oom in ooms] == [
        ("pta", size * MIB),
        ("pta_workspace", 44 * MIB),
        ("hal", 50 * MIB),
    ]


@pytest.mark.host_only
class TestRunningJobs:
    """One recording of jobs that have each been at work before it."""

    @pytest.fixture(scope="class")
    def recorded(self, shared_lab):
        jobs = {name: pool_job(shared_lab, name) for name in ("symbols", "debug")}
        jobs["expandable"] = pool_job(shared_lab, **EXPANDABLE)
        jobs["listed"] = pool_job(shared_lab, ASCEND_RT_VISIBLE_DEVICES="4,6")
        for name in ("threads", "late", "listed-late", "listed-twice", "idle"):
            jobs[name] = pool_job(shared_lab)
        emptied = {name: pool_job(shared_lab) for name in ("emptied", "refilled")}
        emptied["emptied-expandable"] = pool_job(shared_lab, **EXPANDABLE)
        for job in emptied.values():
            job.do(f"tensor {40 * MIB - 512}", "free 1")
        jobs.update(emptied)
        jobs["late"].do("weight 100000 5", "tensor 100", "record-stream 6 9", "free 6")
        jobs["listed"].do("device 1", "tensor 100")
        for name in ("listed-late", "listed-twice"):
            jobs[name].do("setenv ASCEND_RT_VISIBLE_DEVICES=2,5", "device 1", "tensor 100")
        jobs["listed-twice"].do("setenv ASCEND_RT_VISIBLE_DEVICES=2,3")
        before = own_pool(jobs["late"])["allocated"]

        tracer = shared_lab.attach(*jobs.values())
        for name in ("symbols", "debug", "expandable"):
            work(jobs[name], 400)
        for job in emptied.values():
            job.do("tensor 100", "empty-cache")
        jobs["refilled"].do("tensor 100")
        jobs["threads"].do("threads 150 4")
        jobs["late"].do("free 2", "synchronize", "tensor 3000")
        jobs["listed"].do("tensor 100", "device 0", "tensor 9000")
        jobs["listed-late"].do("tensor 100")
        jobs["listed-twice"].do("tensor 100")
        tracer.until_captured(lambda summary: notices_about(summary, jobs["listed-twice"]))
        jobs["listed-twice"].do(f"tensor {30 * MIB}")
        return tracer.stop(), jobs, before

    @pytest.mark.parametrize(
        "name, route",
        [
            ("symbols", "report function, by symbol"),
            ("debug", "report function, by debug file"),
            ("expandable", BY_ANCHOR),
            ("threads", BY_ANCHOR),
            ("late", BY_ANCHOR),
        ],
    )
    def test_the_route_is_named_and_the_books_are_right(self, recorded, name, route):
        results, jobs, _ = recorded

        assert route_of(results.summary, jobs[name]) == route
        assert notices_about(results.summary, jobs[name]) == []
        assert_pools_equal(results, jobs[name])

    def test_the_totals_say_what_was_there_before(self, recorded):
        results, jobs, before = recorded

        assert results.books(jobs["late"].pid, "pta")[0]["bytes_before_attach"] == before

    @pytest.mark.parametrize("name", ["emptied", "emptied-expandable"])
    def test_what_is_reserved_is_unknown_after_an_older_segment_goes(self, recorded, name):
        results, jobs, _ = recorded
        (book,) = results.books(jobs[name].pid, "pta")

        assert own_pool(jobs[name])["reserved"] == 2 * MIB
        assert (book["reserved_bytes"], book["cached_bytes"]) == (None, None)
        assert book["peak_reserved_bytes"] == 42 * MIB

    def test_the_next_record_says_it_again(self, recorded):
        results, jobs, _ = recorded

        assert_pools_equal(results, jobs["refilled"])

    def test_devices_are_the_drivers(self, recorded):
        results, jobs, _ = recorded

        assert_pools_equal(results, jobs["listed"], driver_ids=[4, 6])
        assert notices_about(results.summary, jobs["listed"]) == []

    def test_a_list_of_devices_that_the_job_set_itself_is_used_and_said_to_be(self, recorded):
        results, jobs, _ = recorded

        assert_pools_equal(results, jobs["listed-late"], driver_ids=[2, 5])
        (notice,) = notices_about(results.summary, jobs["listed-late"])
        assert "taken to be the driver's device 5" in notice

    def test_a_wrong_guess_at_a_device_is_owned_up_to(self, recorded):
        results, jobs, _ = recorded

        assert "is the driver's device 5" in notices_about(results.summary, jobs["listed-twice"])[1]

    def test_a_job_that_never_allocates_has_no_route(self, recorded):
        results, jobs, _ = recorded

        assert route_of(results.summary, jobs["idle"]) is None
        assert notices_about(results.summary, jobs["idle"]) == []


@pytest.mark.host_only
def test_a_launched_jobs_first_tensor_is_seen(lab):
    commands = ("weight 1000", "churn 100 2")
    tracer = lab.tracer("--", lab.workload("pool"), *commands, libraries=pool_libraries(lab))
    job = Job(tracer.child)
    job.counts = job.read_reply()
    results = tracer.finish()

    assert_pools_equal(results, job)
    assert results.books(job.pid, "pta")[0]["bytes_before_attach"] == 0
    assert len(results.events("MALLOC", "PTA")) == own_pool(job)["allocations"]
