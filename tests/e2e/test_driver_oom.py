"""Out of memory is the request that failed, however many calls to the driver it made."""

import signal

import pytest

from harness.results import attributes

pytestmark = pytest.mark.host_only

MIB = 1 << 20
CAPACITY = 64 * MIB
OUT_OF_MEMORY, HAL_OUT_OF_MEMORY, HAL_INVALID_DEVICE = 207001, 6, 2


def ooms(results):
    return [
        (attributes(row).get("func"), int(attributes(row)["req_size"]), row["Device Id"])
        for row in results.events("OOM_DETAIL", "OOM_TRIGGER")
    ]


@pytest.mark.parametrize("layout, calls", [("8.5", 2), ("9.2", 4)])
@pytest.mark.parametrize("flags", [[], ["--no-stacks"]], ids=["stacks", "no-stacks"])
def test_each_refused_request_is_one_oom(lab, layout, calls, flags):
    tracer, job = lab.launch(flags=flags, libraries=lab.install(layout))
    job.do("visible-devices 4,6", "device 1", f"capacity {CAPACITY}")
    assert job.do(f"ask-acl {100 * MIB}") == OUT_OF_MEMORY
    assert job.counts["books"][0]["failed_allocations"] == calls
    refusals = job.do(f"ask-repeatedly 5 {101 * MIB}")
    job.do("hold 1 1000", f"ask-acl {101 * MIB}", f"ask-physical {102 * MIB}")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    assert refusals == 5
    assert ooms(results) == [
        ("aclrtMalloc", 100 * MIB, "6"),
        *[("aclrtMalloc", 101 * MIB, "6")] * (refusals + 1),
        ("aclrtMallocPhysical", 102 * MIB, "4"),
    ]


def test_a_retry_that_succeeds_and_another_error_are_no_oom(lab):
    tracer, job = lab.launch()
    job.do(f"capacity {CAPACITY}", f"hold-without-huge-pages {3 * MIB}")
    assert job.do(f"ask-with-cache {40 * MIB} {30 * MIB}") == 0
    assert job.do("ask-missing-device 1000") == HAL_INVALID_DEVICE
    assert job.do("ask-physical 1") not in (0, OUT_OF_MEMORY)
    job.exit()
    results = tracer.finish()

    assert len(results.events("SYSTEM", "ALLOC_FAILED")) > 4
    assert ooms(results) == []


def test_requests_to_every_layer(lab):
    tracer, job = lab.launch()
    assert job.do("capacity 0", "ask-pool 1000") == OUT_OF_MEMORY
    assert job.do(f"capacity {CAPACITY}", f"ask-with-cache {MIB} {100 * MIB}") == OUT_OF_MEMORY
    assert job.do(f"ask-pool {MIB // 2}") == 0
    assert job.do(f"ask-rt {101 * MIB}") == OUT_OF_MEMORY
    assert job.do(f"ask-hal {102 * MIB}", f"ask-hal {102 * MIB}") == HAL_OUT_OF_MEMORY
    assert job.do(f"ask-pool {103 * MIB}") == OUT_OF_MEMORY
    job.exit()

    assert ooms(tracer.finish()) == [
        ("aclrtMemPoolMallocAsync", 1000, "0"),
        ("aclrtMalloc", 100 * MIB, "0"),
        ("rtMalloc", 101 * MIB, "0"),
        (None, 102 * MIB, "0"),
        (None, 102 * MIB, "0"),
        ("aclrtMemPoolMallocAsync", 103 * MIB, "0"),
    ]


def test_a_job_that_is_killed_at_once_has_its_oom(lab):
    job = lab.job()
    tracer = lab.attach(job)
    job.do(f"capacity {CAPACITY}")
    job.child.type(f"ask-and-die {100 * MIB}\n")
    assert job.child.wait() == -signal.SIGKILL
    assert ooms(tracer.finish()) == [("aclrtMalloc", 100 * MIB, "0")]


def test_an_oom_is_written_when_the_recording_stops(lab):
    job = lab.job()
    tracer = lab.attach(job)
    job.do(f"capacity {CAPACITY}", f"ask-acl {100 * MIB}")
    assert ooms(tracer.stop()) == [("aclrtMalloc", 100 * MIB, "0")]


def test_what_the_driver_tells_the_job_is_recorded(lab):
    ddr, hbm = 0, 1
    tracer, job = lab.launch()
    job.do("visible-devices 4,6", "device 1", f"capacity {CAPACITY}", f"free-memory {ddr}")
    told = [job.do(f"hold 1 {size}", f"free-memory {hbm}") for size in (1000, 8 * MIB)]
    job.exit()

    rows = tracer.finish().events("SNAPSHOT")
    assert [(row["Device Id"], attributes(row)) for row in rows] == [
        ("6", {"total": str(CAPACITY), "free": str(free)}) for free in told
    ]
