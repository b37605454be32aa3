"""Jobs in containers, traced from the host and from a container around them."""

import os
import signal
from types import SimpleNamespace

import pytest

from harness.containers import (
    NEW_PID_NAMESPACE,
    Pod,
    cgroups_of,
    descriptors_of,
    in_cgroup,
    on_overlay,
    only_child,
    pids_of,
)
from harness.job import Job
from harness.lab import after_mount
from harness.pythons import Python, assert_stacks_equal
from harness.results import assert_calls, attributes

RANKS, STEPS, LEAKING_RANK, LEAK = 4, 24, 2, 4 << 20
SECRET = "hunter2-in-the-environment"


def start_rank(lab, cgroups, rank, outer):
    """Its container has its own mounts, pids and cgroup, and the same addresses as the others."""
    identity, group = cgroups.container()
    overlay, root = on_overlay(lab, f"layer{group.name}", lab.libraries.parent)
    variables = {"RANK": str(rank + 8), "LOCAL_RANK": str(rank), "SLURM_PROCID": "1", "KEY": SECRET}
    command = (*in_cgroup(group), *overlay, *NEW_PID_NAMESPACE, "setarch", "-R")
    job = Job(lab.start(*outer, *command, lab.workload("late_loader"), environment=variables))
    pid = only_child(only_child(job.child.pid) if outer else job.child.pid)
    return SimpleNamespace(job=job, container=identity, root=root, pid=pids_of(pid)[-2])


@pytest.fixture(scope="module", params=["outside", "inside"])
def training(shared_lab, request):
    lab = shared_lab
    with cgroups_of(lab) as cgroups:
        pod = Pod(lab) if request.param == "inside" else None
        outer = pod.prefix if pod else ()
        ranks = [start_rank(lab, cgroups, rank, outer) for rank in range(RANKS)]
        # The tracer is told of the image's files, but of none of the mounts that show them.
        if pod:
            tracer, tracer_pid = pod.tracer("--all-npus", libraries=lab.libraries)
        else:
            tracer = lab.tracer("--cgroup", cgroups.root, libraries=lab.libraries)
            tracer_pid = tracer.until_tracing().child.pid
        for rank in ranks:
            rank.job.do(
                f"load {rank.root}/lib64/libascendcl.so",
                f"load-marks {rank.root}/lib64/libms_tools_ext.so",
            )
        for _ in range(STEPS):
            for number, rank in enumerate(ranks):
                rank.job.do(f"step {LEAK if number == LEAKING_RANK else 0}")
        os.kill(tracer_pid, signal.SIGINT)
        return SimpleNamespace(ranks=ranks, results=tracer.finish())


@pytest.mark.host_only
def test_ranks_with_equal_pids_and_addresses_have_exact_books(training):
    results = training.results
    first_addresses = {
        next(
            attributes(row)["addr"] for row in results.events("MALLOC") if row["Process Id"] == pid
        )
        for pid in (str(rank.pid) for rank in training.ranks)
    }

    assert len(first_addresses) == 1 and {rank.job.pid for rank in training.ranks} == {1}
    assert len(results.summary["books"]) == RANKS
    for rank in training.ranks:
        results.assert_books_equal(dict(rank.job.counts, pid=rank.pid))
    results.assert_nothing_lost()


@pytest.mark.host_only
def test_the_leaking_rank_is_named(training):
    results, leaking = training.results, training.ranks[LEAKING_RANK]
    site = results.site_holding(STEPS * LEAK, leaking.pid)

    assert_calls(site, "halMemAlloc", "keep_late", "main")
    assert site["verdict"] == "leak"
    assert {finding["rank"] for finding in results.summary["findings"]} == {8 + LEAKING_RANK}
    assert f"ODD RANK: rank {8 + LEAKING_RANK} " in results.child.stdout.whole()


@pytest.mark.host_only
def test_both_pids_the_container_and_the_ranks_are_shown_and_no_other_variable(training):
    results = training.results
    keys = ("pid", "job_pid", "container", "rank", "local_rank")
    shown = {tuple(each[key] for key in keys) for each in results.summary["processes"]}
    lines = [line.split() for line in results.child.stdout.whole().splitlines()]

    for number, rank in enumerate(training.ranks):
        assert (rank.pid, 1, rank.container, number + 8, number) in shown
        assert [str(rank.pid), rank.container[:12], "1", str(number + 8), str(number)] in lines
    assert SECRET.encode() not in (results.latest / "capture.mslk").read_bytes()


def test_a_job_in_a_namespace_nested_in_the_tracers_is_traced(lab):
    outsider = lab.job()
    command = ("--", *NEW_PID_NAMESPACE, lab.workload("job"))
    tracer = lab.tracer(*command, prefix=NEW_PID_NAMESPACE, libraries=lab.libraries)
    job = tracer.launched_job()
    outsider.do("hold 7 1000")
    job.do("hold 3 1000", "release 1", "keep-in-thread 8192")
    pid = pids_of(only_child(only_child(only_child(tracer.child.pid))))[-2]
    worker = job.run_worker("fork-worker 4096")
    job.do("end-main-thread", "keep 12288")
    job.exit()
    results = tracer.finish()

    (worker_pid,) = {book["pid"] for book in results.summary["books"]} - {pid}
    results.assert_books_equal(dict(job.counts, pid=pid))
    results.assert_books_equal(dict(worker, pid=worker_pid))
    assert_calls(results.site_holding(4096), "halMemAlloc", "short_lived_worker", "main")
    assert_calls(results.site_holding(12288), "keep_directly", "serve_after_main_thread")
    assert int(results.events("MALLOC")[0]["Thread Id"]) == pid
    results.assert_nothing_lost()


@pytest.mark.host_only
def test_python_in_a_nested_namespace_has_its_stacks(lab):
    python = Python(lab)
    command = ("--", *NEW_PID_NAMESPACE, *python.command("stacks.py"))
    tracer = lab.tracer(
        *command, prefix=NEW_PID_NAMESPACE, libraries=lab.libraries, environment=python.environment
    )
    job = tracer.launched_job()
    notes = [
        note
        for scenario in ("shapes methods", "workers new_threads", "workers forked_child")
        for note in job.do(f"run {scenario}")
    ]
    job.do("run generated exec_then_exit")

    assert_stacks_equal(tracer.finish(), [dict(note, pid=None) for note in notes])


@pytest.mark.host_only
@pytest.mark.parametrize("version", [1, 2])
def test_a_container_is_traced_now_and_later_and_its_neighbour_is_not(lab, version):
    with cgroups_of(lab, version) as cgroups:
        (identity, group), (_, other_group) = cgroups.container(), cgroups.container()
        first, neighbour = (lab.job(prefix=in_cgroup(each)) for each in (group, other_group))
        moved = lab.job()
        tracer = lab.tracer("--container", identity[:12]).until_tracing()
        joiner = lab.job(prefix=in_cgroup(group))  # as by docker exec
        for count, job in enumerate((first, neighbour, joiner, moved), start=2):
            job.do(f"hold {count} 1000", "release 1")
        tracer.until_captured(lambda summary: len(summary["books"]) == 2)
        (group / "cgroup.procs").write_text(str(moved.pid))
        tracer.until_captured(
            lambda summary: len(summary["books"]) == 3, nudge=lambda: moved.do("churn 1 512")
        )
        for job in (first, joiner, moved):
            job.exit()
        results = tracer.finish()

    results.assert_books_equal(first.counts)
    results.assert_books_equal(joiner.counts)
    processes = {each["pid"]: each for each in results.summary["processes"]}
    assert neighbour.pid not in processes
    assert (processes[moved.pid]["container"], processes[moved.pid]["attached_late"]) == (
        identity,
        True,
    )


@pytest.mark.host_only
def test_a_cgroup_can_be_given_as_proc_shows_it(lab):
    with cgroups_of(lab) as cgroups:
        job, bystander = lab.job(prefix=in_cgroup(cgroups.group("a b/task"))), lab.job()
        tracer = lab.tracer("--cgroup", f"/{cgroups.root.name}/a b").until_tracing()
        for each in (job, bystander):
            each.do("hold 3 1000")
        results = tracer.stop()

    results.assert_books_equal(job.counts)
    assert len(results.summary["books"]) == 1


@pytest.mark.host_only
def test_a_choice_that_names_no_one_container_is_explained(lab):
    with cgroups_of(lab) as cgroups:
        prefix = cgroups.root.name[-12:]
        containers = [cgroups.container(prefix + digit) for digit in "01"]
        for _, group in containers:
            lab.job(prefix=in_cgroup(group))
        for flags, status, words in [
            (("--container", prefix), 1, ("more than one", *(each for each, _ in containers))),
            (("--container", prefix + "2"), 1, ("no running container", "docker ps")),
            (("--container", "my_job"), 2, ("not its name",)),
            (("--cgroup", cgroups.root / "absent"), 1, ("no such cgroup",)),
            (("--cgroup", lab.path), 1, ("no such cgroup",)),
            (("--cgroup", cgroups.root, "--container", prefix), 2, ("only one",)),
        ]:
            refused = lab.run_program(*flags)
            assert refused.wait() == status, flags
            assert all(word in refused.stderr.whole() for word in words), refused.stderr.text


@pytest.mark.host_only
def test_the_file_inside_is_probed_and_not_another_at_its_path_outside(lab):
    inside, outside = lab.install("8.1", "protected"), lab.install()
    place = outside.parent.rename(lab.path / "Ascend tool kit")
    bystander = lab.job(libraries=place / "lib64")
    job = lab.job(libraries=place / "lib64", prefix=after_mount("--bind", inside.parent, place))
    tracer = lab.attach(job)
    for each in (job, bystander):
        each.do("hold 3 1000", "keep 4096")
    results = tracer.stop()

    results.assert_books_equal(job.counts)
    assert len(results.summary["books"]) == 1
    assert_calls(results.site_holding(4096), "halMemAlloc", "keep_directly", "main")


@pytest.mark.host_only
def test_two_mounts_count_each_call_once_where_pages_cannot_be_compared(lab):
    mounts = [on_overlay(lab, name, lab.libraries.parent) for name in ("one", "two")]
    jobs = [lab.job(libraries=root / "lib64", prefix=prefix) for prefix, root in mounts]
    hide = 'mount --bind /dev/null /proc/$$/pagemap && exec "$@"'
    tracer = lab.attach(*jobs, prefix=("unshare", "--mount", "sh", "-c", hide, "sh"))
    for count, job in enumerate(jobs, start=3):
        job.do(f"hold {count} 1000", "release 1")
    assert sum("libascend_hal" in path for path in descriptors_of(tracer.child.pid)) == 2
    results = tracer.stop()

    for job in jobs:
        results.assert_books_equal(job.counts)


@pytest.mark.host_only
def test_a_reused_pid_is_a_new_process(lab):
    pod = Pod(lab)

    def start(*prefix):
        reuse = ("sh", "-c", 'echo 4999 > /proc/sys/kernel/ns_last_pid; "$@"; exit', "sh")
        job = lab.job(prefix=(*pod.prefix, *prefix, *reuse))
        assert job.pid == 5000
        return job

    with cgroups_of(lab) as cgroups:
        member = in_cgroup(cgroups.group("job"))
        tracer, tracer_pid = pod.tracer("--cgroup", cgroups.root, libraries=lab.libraries)
        counts = []
        for count, prefix in enumerate((member, (), member), start=2):
            job = start(*prefix)
            job.do(f"hold {count} 1000")
            counts += job.counts["books"] if prefix else []
            job.exit()
            assert job.child.wait() == 0
            tracer.until_captured(lambda summary: len(summary["books"]) == len(counts))
        os.kill(tracer_pid, signal.SIGINT)
        books = sorted(tracer.finish().books(5000), key=lambda book: book["process"])

    assert [book["live_bytes"] for book in books] == [book["live_bytes"] for book in counts]
