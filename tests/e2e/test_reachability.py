"""--reachability: what it finds, against LeakSanitizer and Valgrind, and that it harms nothing."""

import os
import re
import signal
from pathlib import Path

import pytest
from harness.child import poll
from harness.host import (
    QUIET,
    heap_job,
    require_library,
    require_program,
    status_of,
    stop,
    thread_states,
    view,
    written,
)

FLAGS = ("--reachability", *QUIET)
WAITERS = 7
WAITER_BLOCK = 3333


def lost_sizes(lab, results, leak="yes"):
    blocks = view(lab, results, "leaks", "blocks", "--top", 1000)
    return sorted(block["size"] for block in blocks if block["leak"] == leak)


def waiting_job(lab):
    job = heap_job(lab)
    job.do("start-waiters")
    return job


def until_asleep(job):
    poll(lambda: set(thread_states(job.pid)) == {"S"}, "the job's threads to wait")


def assert_let_go_undisturbed(job):
    poll(lambda: status_of(job.pid, "TracerPid") == "0", "the job to be let go")
    until_asleep(job)
    assert job.do("disturbances") == 0


def test_a_running_process_is_scanned_and_goes_on_undisturbed(lab):
    job = heap_job(lab)
    tracer = lab.attach(job, flags=FLAGS)
    job.do("start-waiters", "lose 5000", "lose 6000")
    until_asleep(job)
    results = stop(tracer)

    assert lost_sizes(lab, results) == [5000, 6000]
    assert results.site_holding(WAITERS * WAITER_BLOCK)["unreachable_blocks"] == 0
    assert results.summary["processes"][0]["scan_pause_ns"] > 0
    assert "Paused" in tracer.child.stderr.whole()
    assert_let_go_undisturbed(job)


def by_leak_sanitizer(lab, program):
    """Blocks and bytes, of direct leaks and of indirect ones."""
    # It would take a stale pointer in a register of the exiting thread for a root.
    environment = {"LD_PRELOAD": require_library("liblsan.so.0"), "LSAN_OPTIONS": "use_registers=0"}
    text = lab.start(program, environment=environment).stderr.whole()
    found = [
        re.findall(rf"{kind} leak of (\d+) byte\(s\) in (\d+)", text)
        for kind in ("Direct", "Indirect")
    ]
    return [(sum(int(n) for _, n in rows), sum(int(size) for size, _ in rows)) for rows in found]


def by_valgrind(lab, program):
    run = lab.start(require_program("valgrind"), "--leak-check=summary", program)
    rows = re.findall(
        r"(?:definitely|indirectly) lost: (\d+) bytes in (\d+)", run.stderr.whole().replace(",", "")
    )
    return [(int(blocks), int(size)) for size, blocks in rows]


def allocations_by_heaptrack(lab, program):
    output = lab.path / f"{program.name}.heaptrack"
    lab.start(require_program("heaptrack"), "-o", output, program).wait()
    report = lab.start("heaptrack_print", *lab.path.glob(f"{output.name}.*")).stdout.whole()
    return int(re.search(r"^calls to allocation functions: (\d+)", report, re.MULTILINE).group(1))


@pytest.fixture(scope="module", params=["lost_c", "lost_cpp"])
def leaky_run(request, shared_lab):
    program = shared_lab.workload(request.param)
    return shared_lab, program, written(shared_lab.tracer(*FLAGS, "--", program))


@pytest.mark.host_only
def test_a_command_is_traced_from_its_first_allocation_as_by_heaptrack(leaky_run):
    lab, program, results = leaky_run
    (book,) = results.summary["books"]
    # heaptrack brings the C++ runtime with it, which keeps one block for exceptions.
    its_own = program.name == "lost_c"

    results.assert_nothing_lost()
    assert results.summary["gaps"] == []
    assert book["unmatched_frees"] == 0
    assert book["allocations"] == allocations_by_heaptrack(lab, program) - its_own


@pytest.mark.host_only
def test_the_counts_at_exit_agree_with_leak_sanitizer_and_valgrind(leaky_run):
    lab, program, results = leaky_run
    ours = [lost_sizes(lab, results, leak) for leak in ("yes", "indirect")]
    direct, indirect = ((len(sizes), sum(sizes)) for sizes in ours)
    (definite, definite_bytes), (others, other_bytes) = by_valgrind(lab, program)

    assert direct[0] and indirect[0]
    assert [direct, indirect] == by_leak_sanitizer(lab, program)
    # Each program loses one cycle, and Valgrind calls one block of that definitely lost.
    assert (definite, others) == (direct[0] + 1, indirect[0] - 1)
    assert definite_bytes + other_bytes == direct[1] + indirect[1]


@pytest.mark.host_only
def test_a_launched_command_keeps_its_signals_children_and_status(lab):
    tracer, job = lab.launch("heap_job", FLAGS, libraries=None)
    job.do("lose 4000", "exec 1")
    # An exec by another thread than the main one has the probes placed anew.
    tracer.until_captured(lambda summary: summary["gaps"])
    job.do("start-waiters", "lose 5000", "hide 7000")
    until_asleep(job)
    for _ in range(100):
        os.kill(job.pid, signal.SIGRTMIN)
    poll(lambda: job.do("signals") == 100, "the signals")
    # Untraced, the kernel would discard this one and wake nobody. A busy thread could take it.
    for thread in Path(f"/proc/{job.pid}/task").iterdir():
        until_asleep(job)
        os.kill(int(thread.name), signal.SIGWINCH)
    until_asleep(job)
    assert job.do("disturbances") == 0

    job.do("fork")
    child = job.counts["pid"]
    tracer.until_captured(lambda summary: any(gap["pid"] == child for gap in summary["gaps"]))
    job.do("lose 6000")
    assert job.do("exit 3") == 3 << 8
    job.exit(5)
    results = tracer.finish(5)

    # Of the two hidden pointers, that in a device's mapping is never read.
    assert lost_sizes(lab, results) == [5000, 6000, 7000]


@pytest.mark.host_only
def test_a_command_that_has_lost_its_main_thread_is_scanned_when_ctrl_c_ends_it(lab):
    tracer, job = lab.launch("heap_job", FLAGS, libraries=None)
    # Until the probes are bound to another thread, this block could be freed unseen.
    job.do("lose 4000", "end-main-thread")
    tracer.until_captured(lambda summary: summary["gaps"])
    job.do("start-waiters", "lose 5000")
    os.killpg(tracer.child.pid, signal.SIGINT)

    assert lost_sizes(lab, tracer.finish(128 + signal.SIGINT)) == [5000]


@pytest.mark.host_only
def test_small_and_older_blocks_are_roots_and_a_stopped_process_stays_stopped(lab):
    job = heap_job(lab)
    job.do("lose 4500")
    tracer = lab.attach(job, flags=(*FLAGS, "--min-size", "4K"))
    job.do("lose 5000")
    job.child.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, job.pid, os.WSTOPPED)
    results = stop(tracer)

    assert lost_sizes(lab, results) == [5000]
    assert results.site_holding(5001)["unreachable_blocks"] == 0
    poll(lambda: thread_states(job.pid) == "T", "the job to stop again")
    job.child.signal(signal.SIGCONT)
    assert job.do("lose 1") == 0


@pytest.mark.host_only
def test_no_block_from_before_a_loss_is_called_lost(lab):
    job = heap_job(lab)
    tracer = lab.attach(job, flags=(*FLAGS, "--buffer", "64K"))
    job.do("lose 5000", "churn 0")
    with tracer.child.paused():
        job.do("churn 500")
    tracer.until_captured(lambda summary: summary["lost"]["events"])
    job.do("lose 6000")
    results = stop(tracer)

    assert lost_sizes(lab, results) == [6000]
    assert "as reachable, unexamined" in tracer.child.stderr.whole()


@pytest.mark.host_only
def test_signals_pass_a_stopped_tracer_and_a_held_exit_outlives_it(lab):
    job = waiting_job(lab)
    tracer = lab.attach(job, flags=FLAGS)
    tracer.child.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, tracer.child.pid, os.WSTOPPED)
    job.child.signal(signal.SIGRTMIN)
    poll(lambda: job.do("signals") == 1, "the signal")
    job.exit(9)
    poll(lambda: set(thread_states(job.pid)) == {"t"}, "the exit to be held")
    tracer.child.signal(signal.SIGKILL)

    assert job.child.wait() == 9


def pause_of_stuck_job(lab, *others):
    """The pause is long, since it waits for a thread that cannot stop."""
    job = waiting_job(lab)
    job.do("get-stuck")
    poll(lambda: "D" in thread_states(job.pid), "a thread to get stuck")
    tracer = lab.attach(job, *others, flags=FLAGS)
    for target in (job, *others):
        target.do("lose 5000")
    tracer.child.signal(signal.SIGINT)
    return job, tracer


@pytest.mark.host_only
def test_a_paused_target_goes_on_when_the_tracer_is_killed(lab):
    job, tracer = pause_of_stuck_job(lab)
    poll(lambda: set(thread_states(job.pid)) == {"t", "D"}, "the pause")
    job.child.signal(signal.SIGRTMIN)
    tracer.child.signal(signal.SIGKILL)

    poll(lambda: set(thread_states(job.pid)) == {"S", "D"}, "the job to go on")
    assert (job.do("signals"), job.do("disturbances")) == (1, 0)


@pytest.mark.host_only
def test_targets_that_cannot_be_paused_get_a_notice(lab):
    debugged = heap_job(lab)
    seize = f"import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {debugged.pid}, 0, 0)); input()"
    debugger = lab.start("/usr/bin/python3", "-uc", seize)
    debugger.stdout.expect("^0$")
    stuck, tracer = pause_of_stuck_job(lab, debugged)
    results = written(tracer)
    debugger.type("\n")
    said = tracer.child.stderr.text

    assert re.search(f"process {stuck.pid} was not scanned.*did not stop", said)
    assert re.search(f"process {debugged.pid} was not scanned.*debugger", said)
    assert {site["unreachable_blocks"] for site in results.summary["sites"]} == {None}
    assert stuck.do("disturbances") == 0
