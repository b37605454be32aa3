"""What every recording says of host memory: samples, maps, markers and OOM kills."""

import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness.child import poll
from harness.host import MIB, QUIET, heap_job, status_of, view

pytestmark = pytest.mark.host_only

LIMIT = 96 * MIB


def levels(lab, results, pid):
    rows = view(lab, results, "details", "details")
    return {row["measure"]: row for row in rows if row["pid"] == pid and row["scope"] != "book"}


@pytest.fixture(scope="module")
def sampled(shared_lab):
    """A job that makes no traced call, beside the kernel's own figures for it."""
    job = shared_lab.job()
    tracer = shared_lab.attach(job, flags=("--sample-every", "1h", *QUIET))
    tracer.until_captured(lambda summary: summary["processes"])
    results = tracer.stop()
    return job, results


def test_an_idle_job_has_the_sizes_that_the_kernel_gives(shared_lab, sampled):
    job, results = sampled
    ours = levels(shared_lab, results, job.pid)
    total = int(re.search(r"\d+", Path("/proc/meminfo").read_text()).group()) * 1024

    assert ours["vss"]["end"] == int(status_of(job.pid, "VmSize")) * 1024
    assert ours["rss"]["end"] == pytest.approx(int(status_of(job.pid, "VmRSS")) * 1024, abs=MIB)
    assert 0 < ours["pss"]["end"] < ours["rss"]["end"] + MIB
    assert 0 < levels(shared_lab, results, None)["used"]["end"] < total


def test_the_map_is_the_kernels(shared_lab, sampled):
    job, results = sampled
    lines = [line.split() for line in Path(f"/proc/{job.pid}/maps").read_text().splitlines()]
    regions = view(shared_lab, results, "maps", "regions")

    assert [(r["size"], r["permissions"], r["name"]) for r in regions] == [
        (int(span.split("-")[1], 16) - int(span.split("-")[0], 16), mode, (rest + [None])[3])
        for span, mode, *rest in lines
    ]


def test_growth_is_sampled_and_a_launchers_helpers_are_left_out(lab):
    script = 'for _ in 1 2 3; do sleep 0.1; done; "$0"; sleep 0.1'
    flags = ("--sample-every", "50ms", *QUIET)
    tracer = lab.tracer(*flags, "--", "sh", "-c", script, lab.workload("heap_job"))
    job = tracer.launched_job()
    job.do("touch 80")
    tracer.until_captured(lambda summary: summary["processes"])
    job.do("touch 50")
    poll(lambda: levels(lab, tracer, job.pid)["rss"]["end"] > 130 * MIB, "a later sample")
    job.exit()
    results = tracer.finish()

    assert [process["pid"] for process in results.summary["processes"]] == [job.pid]
    rss = levels(lab, results, job.pid)["rss"]
    assert 64 * MIB <= rss["start"] < 90 * MIB and 130 * MIB < rss["max"] < 140 * MIB
    assert "[stack]" in [region["name"] for region in view(lab, results, "maps", "regions")]


def test_sigusr1_sets_a_marker_and_is_not_passed_on(lab):
    tracer, job = lab.launch(flags=QUIET)
    for number, size in enumerate((4096, 8192)):
        job.do(f"keep {size}")
        tracer.child.signal(signal.SIGUSR1)
        tracer.child.stderr.expect(f"Set marker {number}")
    job.do("keep 16384")
    job.exit()
    rows = view(lab, tracer.finish(), "ranges", "ranges")

    assert [(row["range"], row["total_bytes"]) for row in rows if row["library"] == "Total"] == [
        (0, 4096),
        (1, 8192),
        (2, 16384),
    ]


@contextmanager
def memory_cgroup():
    """A new group with a limit."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    groups = dict(line.split(":", 2)[1:] for line in lines)
    if "memory" in groups:
        parent = Path("/sys/fs/cgroup/memory" + groups["memory"])
        limits = {"memory.limit_in_bytes": LIMIT, "memory.swappiness": 0}
    else:
        parent = Path("/sys/fs/cgroup" + groups[""])
        limits = {"memory.max": LIMIT, "memory.swap.max": 0}
        # In version 2, a group that has processes cannot limit its children.
        while (
            parent.name != "cgroup"
            and "memory" not in (parent / "cgroup.subtree_control").read_text()
        ):
            parent = parent.parent
    group = parent / f"msleaks-test-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"NOT TESTED: no memory cgroup can be made here: {error}")
    try:
        for name, value in limits.items():
            (group / name).write_text(str(value))
        yield group
    finally:
        for pid in (group / "cgroup.procs").read_text().split():
            os.kill(int(pid), signal.SIGKILL)
        poll(lambda: not (group / "cgroup.procs").read_text(), "the group to empty")
        group.rmdir()


def test_only_the_oom_killers_victim_is_reported_as_one(lab):
    with memory_cgroup() as group:
        victim, killed = heap_job(lab), lab.job()
        (group / "cgroup.procs").write_text(str(victim.pid))
        victim.do("touch 70")
        tracer = lab.attach(victim, killed, flags=QUIET)
        tracer.until_captured(lambda summary: len(summary["processes"]) == 2)
        killed.child.signal(signal.SIGKILL)
        victim.child.type("eat 512\n")
        results = tracer.finish()
    ours = levels(lab, results, victim.pid)

    assert victim.child.wait() == killed.child.wait() == -signal.SIGKILL
    assert {p["pid"]: p["oom_killed"] for p in results.summary["processes"]} == {
        victim.pid: True,
        killed.pid: False,
    }
    assert ours["cgroup_limit"]["end"] == LIMIT
    assert 70 * MIB <= ours["cgroup_used"]["end"] <= LIMIT
