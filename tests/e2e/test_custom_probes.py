"""--probe: an allocator that the user describes."""

import pytest

from harness.job import Job
from harness.results import assert_calls

pytestmark = pytest.mark.host_only

PLUGGABLE = "libplug.so:plug_malloc:plug_free"
ARENA = "libplug.so:arena_get(_,out,size)=status:arena_put(_,address)=status"
STRICT = "libplug:strict_new(_, size):strict_delete"
FIGURES = ("allocations", "frees", "failed", "live_bytes", "peak_bytes")
TOO_MUCH = 1 << 40


def probes(*specs):
    return [word for spec in specs for word in ("--probe", spec)]


def start(lab, **options):
    lab.workload("libplug.so")
    return Job(lab.start(lab.workload("plugged"), **options))


def only_book(results, job):
    (book,) = results.books(job.pid, "custom")
    assert {key: book[key] for key in FIGURES} == {key: job.counts[key] for key in FIGURES}
    assert (book["unmatched_frees"], book["inconsistencies"]) == (0, 0)
    return book


def test_a_pluggable_allocator_needs_only_its_names(lab):
    environment = {"LD_PRELOAD": "libascendcl.so", "ASCEND_RT_VISIBLE_DEVICES": "3,5"}
    job = start(lab, libraries=lab.libraries, environment=environment)
    tracer = lab.attach(job, flags=probes(PLUGGABLE))
    job.do("plug 1000 1", "plug 5000 1", "free", f"plug {TOO_MUCH} 1")
    results = tracer.stop()

    assert only_book(results, job)["device"] == 5
    assert_calls(results.site_holding(1000), "plug_malloc", "take_block", "main")
    assert [(oom["layer"], oom["size"]) for oom in results.summary["ooms"]] == [
        ("custom", TOO_MUCH)
    ]
    results.assert_nothing_lost()


def test_each_failed_call_is_one_oom_whatever_follows_it(lab):
    job = start(lab, libraries=lab.libraries, environment={"LD_PRELOAD": "libascendcl.so"})
    tracer = lab.attach(job, flags=probes(PLUGGABLE, ARENA))
    refused = f"plug {TOO_MUCH} 1"
    job.do("plug 1000 1", refused, refused, "free", refused, "plug 1000 1", f"arena {TOO_MUCH}")
    ooms = tracer.stop().summary["ooms"]

    assert [(oom["layer"], oom["device"], oom["size"]) for oom in ooms] == [
        ("custom", 1, TOO_MUCH)
    ] * 3


def test_a_host_block_does_not_make_up_for_a_refusal_by_the_driver(lab):
    job = start(lab, libraries=lab.libraries, environment={"LD_PRELOAD": "libascendcl.so"})
    tracer = lab.attach(job, flags=probes(STRICT))
    job.do(f"plug {TOO_MUCH} 0", "strict 100")

    assert [oom["layer"] for oom in tracer.stop().summary["ooms"]] == ["hal"]


def test_several_allocators_of_other_shapes_in_a_job_without_an_npu(lab):
    job, bystander = start(lab), start(lab)
    shares_a_free = "libplug.so:plug_malloc:strict_delete"
    tracer = lab.attach(job, flags=probes(ARENA, STRICT, shares_a_free))
    bystander.do("arena 7")
    job.do("arena 100", "bad-free", f"arena {TOO_MUCH}", "arena 200", "free", "strict 3000")
    assert [job.do(f"strict {TOO_MUCH}") for _ in range(8)] == [0] * 8
    job.do("strict 50000", "free")
    results = tracer.stop()

    only_book(results, job)
    assert [book["pid"] for book in results.summary["books"]] == [job.pid]
    assert_calls(results.site_holding(3000), "strict_new", "take_block")
    results.assert_nothing_lost()


def test_what_never_turns_up_is_a_notice(lab):
    lab.workload("libplug.so")
    missing = ("libplug.so:arena_get(_,out,size):no_such_free", "libnone.so:get:put")
    tracer, job = lab.launch("plugged", flags=probes(STRICT, *missing))
    job.do("strict 100")
    counts = job.counts
    job.do("arena 64")
    job.exit()
    results = tracer.finish()

    job.counts = counts
    only_book(results, job)
    symbol, library = results.summary["notices"]
    assert "no_such_free is not among its functions" in symbol
    assert "no traced process mapped libnone.so" in library
    assert results.summary["complete"] is False


@pytest.mark.parametrize(
    "spec",
    [
        "libplug.so",
        "libplug.so:get",
        ":get:put",
        "libplug.so:get:get",
        "libplug.so:Pool::get:put",
        "libplug.so:get():put",
        "libplug.so:get(size:put",
        "libplug.so:get(device):put",
        "libplug.so:get(size,size):put",
        "libplug.so:get(_,_,_,_,_,_,_,_,size):put",
        "libplug.so:get(size)=status:put",
        "libplug.so:get:put(size)",
        "libplug.so:get:put(address)=0",
    ],
)
def test_a_wrong_description_is_wrong_usage(unprivileged_lab, spec):
    child = unprivileged_lab.run_program("--probe", spec, "--", "true")

    assert child.wait() == 2
    assert "expected LIBRARY:ALLOC(WORD,...)" in child.stderr.whole()
