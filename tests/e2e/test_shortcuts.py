"""A stack that a probe recognises is the one that copying and unwinding gives."""

import json
from collections import Counter

import pytest

from harness import build, pythons
from harness.job import Job
from harness.results import assert_calls
from test_stacks import COMMANDS, SIZES

WITH_EVENTS = ("--format", "jsonl")
PLAIN = ("--no-shortcuts", "--buffer", "256M", *WITH_EVENTS)


def allocations_in(summary):
    return sum(book["allocations"] for book in summary["books"])


def catch_up(tracer, allocations):
    tracer.until_captured(lambda summary: allocations_in(summary) >= allocations)


def stacks_of(results):
    """Each allocation's address and stack, in order, with the capture's own ids left out."""
    with open(results.latest / "events.jsonl") as stream:
        events = list(map(json.loads, stream))
    stacks = {event.pop("id"): event for event in events if event["kind"] == "stack"}
    return [
        (event["address"], stacks[event["stack"]])
        for event in events
        if event["kind"] == "memory" and event["stack"]
    ]


def sites_of(results):
    keys = ("layer", "allocations", "live_bytes", "native", "python", "stack_cut", "python_cut")
    sites = results.summary["sites"]
    return Counter(json.dumps([site[key] for key in keys]) for site in sites)


@pytest.mark.host_only
@pytest.mark.ring_only
def test_every_stack_of_a_pytorch_job_is_the_plain_unwinders(lab):
    job = Job(lab.start(pythons.torch(), build.TESTS / "workloads/torch_train.py"))
    job.do("train 2")
    plain = lab.tracer("-p", job.pid, *PLAIN).until_tracing()
    quick = lab.tracer("-p", job.pid, "--buffer", "32M", *WITH_EVENTS).until_tracing()
    job.do("train 1")
    quick.until_captured(lambda summary: summary["steps"]["count"])
    # As copies, these steps' stacks would fill its buffer several times.
    with quick.child.paused():
        job.do("train 12")
    quick, plain = quick.stop(), plain.stop()

    quick.assert_nothing_lost()
    plain.assert_nothing_lost()
    assert allocations_in(plain.summary) > 4000
    assert sites_of(quick) == sites_of(plain)
    assert stacks_of(quick) == stacks_of(plain)


def test_unusual_stacks_are_the_plain_unwinders_when_they_come_again(lab, route):
    job = lab.job(libraries=lab.install(hal="protected"))
    plain = lab.attach(job, flags=(*route, "--no-shortcuts", *WITH_EVENTS))
    quick = lab.attach(job, flags=(*route, *WITH_EVENTS))
    for _ in range(3):
        job.do(*(command.format(SIZES[name]) for name, command in COMMANDS.items()))
        catch_up(quick, allocations_in(job.counts))
    quick, plain = quick.stop(), plain.stop()

    assert len(stacks_of(plain)) >= 3 * len(COMMANDS)
    assert stacks_of(quick) == stacks_of(plain)


@pytest.mark.parametrize("flags, keeps_all", [((), True), (("--no-shortcuts",), False)])
@pytest.mark.ring_only
def test_a_known_stack_takes_little_of_the_buffer(lab, flags, keeps_all):
    job = lab.job()
    tracer = lab.attach(job, flags=("--buffer", "1M", *flags))
    job.do("keep-deep 1024 12")
    catch_up(tracer, 1)
    with tracer.child.paused():
        job.do(*100 * ["keep-deep 1024 12"])
    results = tracer.stop()

    results.assert_books_equal(job.counts)
    assert (results.summary["lost"]["stacks"] == 0) == keeps_all


def test_code_that_takes_the_place_of_other_code_gets_its_own_stack(lab):
    job = lab.job("same_address")
    tracer = lab.tracer("-p", job.pid).until_tracing()
    sizes = {"one": 1024, "two": 3072, "six": 5120}
    addresses = set()
    for turn, (name, size) in enumerate([*sizes.items(), ("six", 7168)], 1):
        addresses.add(job.do(f"{lab.workload(f'libsame_{name}.so')} {size} 1") >> 12)
        catch_up(tracer, turn)
    sites = tracer.stop().summary["sites"]

    assert len(addresses) == 1, "the loader chose another address"
    # The words that stood for the old code can be too few for the new, once.
    whole = {site["live_bytes"]: site for site in sites if not site["stack_cut"]}
    assert set(whole) in ({1024, 3072, 7168}, {1024, 3072, 5120 + 7168})
    for live_bytes, site in whole.items():
        name = {1024: "one", 3072: "two"}.get(live_bytes, "six")
        assert_calls(site, "halMemAlloc", f"keep_in_{name}", "keep", "main")
        assert site["native"][1]["module"] == f"libsame_{name}.so"
    assert "keep_in_two" not in json.dumps([site for site in sites if site["stack_cut"]])
