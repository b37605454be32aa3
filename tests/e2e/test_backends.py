"""Choosing a back end, and a sample of the suite on the one for Linux 4.19.

`make test-e2e MSLEAKS_BACKEND=perf` runs all the other tests on it.
"""

import json
import os
import re
from pathlib import Path

import pytest

from harness import build
from harness.job import Job
from harness.pythons import Python, assert_stacks_equal, site_of
from harness.results import assert_calls

PERF = ("--backend", "perf")
UNCHOSEN = {"MSLEAKS_BACKEND": ""}
AS_LINUX_4_19 = {**UNCHOSEN, "LD_PRELOAD": str(build.BUILD / "old_kernel/disguise.so")}
MIB = 1 << 20


def bpf_check(lab, *flags, environment):
    child = lab.run_program(
        "doctor", "--json", "-p", lab.job().pid, *flags, environment=environment
    )
    checks = {check["name"]: check for check in json.loads(child.stdout.whole())["checks"]}
    assert child.wait() == (checks["bpf"]["result"] != "ok"), checks
    return checks["bpf"]["detail"]


def version(lab, *flags, environment):
    return lab.run_program("--version", *flags, environment=environment).stdout.whole()


@pytest.mark.parametrize(
    "flags, variable, chosen",
    [((), "", "ring"), (PERF, "", "perf"), ((), "perf", "perf"), (PERF, "ring", "perf")],
)
def test_the_flag_then_the_variable_then_the_kernel_chooses(lab, flags, variable, chosen):
    text = version(lab, *flags, environment={"MSLEAKS_BACKEND": variable})
    assert text.endswith(f"\nback end: {chosen}\n")


def test_a_name_that_is_no_back_end_is_refused(lab):
    by_flag = lab.run_program("--backend", "rings", "--", "true")
    assert by_flag.wait() == 2 and "auto, ring or perf" in by_flag.stderr.whole()
    by_variable = lab.run_program("--", "true", environment={"MSLEAKS_BACKEND": "rings"})
    assert by_variable.wait() != 0 and "MSLEAKS_BACKEND must be" in by_variable.stderr.whole()


@pytest.mark.host_only
def test_a_kernel_without_the_ring_gets_perf_and_doctor_says_so(lab):
    assert version(lab, environment=AS_LINUX_4_19).endswith("\nback end: perf\n")
    assert bpf_check(lab, environment=AS_LINUX_4_19).startswith("back end perf")
    assert "use --backend perf" in bpf_check(lab, "--backend", "ring", environment=AS_LINUX_4_19)


@pytest.mark.host_only
def test_a_kernel_that_cannot_read_a_process_is_refused(lab):
    blind = {**AS_LINUX_4_19, "DISGUISE_READS_NO_PROCESS": "1"}
    child = lab.run_program("-p", lab.job().pid, environment=blind)

    assert child.wait() == 1
    assert re.search("cannot read a process's memory.*boot Linux 5.10", child.stderr.whole())


@pytest.mark.host_only
def test_books_stacks_and_sources_need_nothing_newer_than_linux_4_19(lab):
    job = lab.job(prefix=("env", "--chdir", build.TESTS.parent))
    tracer = lab.attach(job, flags=["--source"], environment=AS_LINUX_4_19)
    job.do("keep 12288", "keep-deep 1024 12", "swap 8 200", f"churn 1 {MIB}")
    results = tracer.stop()

    results.assert_books_equal(job.counts)
    assert results.summary["lost"]["events"] == 0
    assert_calls(results.site_holding(12288), "halMemAlloc", "keep_directly", "main")
    assert_calls(results.site_holding(1024), "halMemAlloc", "main")
    listing = lab.run_program("hotspots", results.folder)
    assert "aclrtMallocAlign32(" in listing.stdout.whole()


def test_a_block_that_moves_between_cpus_keeps_its_order_though_all_is_read_late(lab):
    job = lab.job()
    tracer = lab.attach(job, flags=PERF)
    cpus = sorted(os.sched_getaffinity(0))
    with tracer.child.paused():
        for cpu in [cpus[-1], cpus[0]] * 10:
            os.sched_setaffinity(job.pid, {cpu})
            job.do("release 3" if job.counts["books"] else "mark first", "hold 3 4064")
    results = tracer.stop()

    results.assert_books_equal(job.counts)
    results.assert_nothing_lost()
    kinds = [row["Event"] for row in results.rows if row["Event"] in ("MALLOC", "FREE")]
    assert kinds == ["MALLOC"] * 3 + (["FREE"] * 3 + ["MALLOC"] * 3) * 19


def test_a_full_buffer_drops_stacks_then_counts_events_and_recovers(lab):
    job = lab.job()
    tracer = lab.attach(job, flags=(*PERF, "--buffer", "64K"))
    with tracer.child.paused():
        job.do("churn 2000 1000")
    tracer.until_captured(lambda summary: summary["lost"]["events"])
    job.do("keep 12288")
    results = tracer.stop()

    (theirs,) = job.counts["books"]
    figures = ("allocations", "frees", "unmatched_frees")
    received = sum(book[figure] for book in results.books(job.pid) for figure in figures)
    lost = results.summary["lost"]
    assert lost["stacks"] > 0 and results.summary["complete"] is False
    assert received + lost["events"] == theirs["allocations"] + theirs["frees"]
    assert_calls(results.site_holding(12288), "halMemAlloc", "keep_directly")


def test_python_frames_are_read_in_another_pid_namespace(lab):
    python = Python(lab)
    command = ("unshare", "--pid", "--fork", *python.command("stacks.py"))
    tracer = lab.tracer(
        *PERF, "--", *command, libraries=lab.libraries, environment=python.environment
    )
    job = Job(tracer.child)
    scenarios = ("shapes deep", "shapes long_function", "workers new_threads")
    notes = [note for scenario in scenarios for note in job.do(f"run {scenario}")]
    job.exit()
    results = tracer.finish()

    (pid,) = {site["pid"] for site in results.summary["sites"]}
    assert_stacks_equal(results, [dict(note, pid=pid) for note in notes])


def test_more_new_code_than_one_probe_can_send_is_marked_as_cut_until_all_is_known(lab):
    tracer, job = Python(lab).record("stacks.py", "attached", PERF)
    first, *_, last = job.do("run shapes deep_in_new_code")
    results = tracer.stop()

    cut = site_of(results, first)
    assert cut["python_cut"] is True and len(cut["python"]) >= 100
    assert cut["python"] == first["stack"][: len(cut["python"])]
    assert_stacks_equal(results, [last])


def test_code_that_two_threads_meet_at_once_is_named_in_both_stacks(lab):
    python = Python(lab)
    tracer, job = python.record("stacks.py", "attached", flags=PERF)
    notes = job.do("run workers racing_to_new_code")

    assert_stacks_equal(tracer.stop(), notes)


def test_a_pointer_into_the_kernel_is_as_unreadable_as_any_other(lab):
    symbols = Path("/proc/kallsyms").read_text()
    address = re.search(r"^(\w+) T schedule$", symbols, re.MULTILINE).group(1)
    assert int(address, 16) >> 63
    job = lab.job()
    tracer = lab.attach(job, flags=PERF)
    job.do("keep 1024", "mark readable", "mark-at 8", f"mark-at {address}", f"mark-at {1 << 60:x}")

    readable, unmapped, in_kernel, between = (row["Name"] for row in tracer.stop().events("MSTX"))
    assert readable != unmapped == in_kernel == between
