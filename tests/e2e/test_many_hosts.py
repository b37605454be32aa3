"""One job on many hosts: --run-id, the merged report and exports, and what deploy/ runs."""

import csv
import json
import re
import signal
import sqlite3
from collections import Counter

import pytest

from harness import build
from harness.lab import AS_NOBODY
from harness.metrics import DEPLOY, values

pytestmark = pytest.mark.host_only

MIB = 1 << 20
STEPS = 60


def on_host(name):
    return ("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name)


def make_run(lab, hosts, odd_rank, kind):
    """Return the folder, and the first step that each host saw."""
    folder = lab.folder(f"{kind}{hosts}-{odd_rank}")
    child = lab.start(build.BUILD / "fleet/make_captures", folder, hosts, STEPS, odd_rank, kind)
    assert child.wait() == 0, child.stderr.text
    rows = map(str.split, child.stdout.whole().splitlines())
    return folder, {host: int(step) for host, step in rows}


def report(lab, *arguments):
    return json.loads(lab.output("report", "--json", *arguments))


@pytest.mark.parametrize("kind", ["leak", "peak"])
def test_of_512_ranks_only_the_planted_one_is_odd(unprivileged_lab, kind):
    folder, first_steps = make_run(unprivileged_lab, 64, 301, kind)
    ranks = report(unprivileged_lab, folder, "--view", "ranks")["ranks"]

    assert sorted(row["rank"] for row in ranks) == list(range(512))
    odd = [(row["rank"], row["host"], row["odd"], row["line"]) for row in ranks if row["odd"]]
    assert odd == [(301, "node37", kind, "train.py:2 in step")]
    for row in ranks:
        assert row["first_step"] == first_steps[row["host"]]
        if row["rank"] != 301:
            assert row["live_bytes"] == (STEPS + 1 - row["first_step"]) * 2 * MIB
    text = unprivileged_lab.output("report", folder)
    assert re.search(r"rank 301 (leaks|peaks)", text) and "106@node37" in text


def test_views_and_compare_name_the_host(unprivileged_lab):
    base, _ = make_run(unprivileged_lab, 3, 99, "leak")
    new, _ = make_run(unprivileged_lab, 3, 9, "leak")
    assert "@node" in unprivileged_lab.output("report", new, "--view", "holders")
    table = unprivileged_lab.output("report", new, "--view", "holders", "--csv", "--rank", 9)
    rows = csv.DictReader(table.split("\n\n")[0].splitlines())
    assert {(r["pid"], r["host"]) for r in rows} == {("102", "node1")}

    books = json.loads(unprivileged_lab.output("compare", base, new, "--json"))["books"]
    assert len(books) == 24
    assert [(b["rank"], b["new_host"]) for b in books if b["live_change"]] == [(9, "node1")]


def test_exports_keep_equal_pids_and_devices_apart(unprivileged_lab):
    folder, first_steps = make_run(unprivileged_lab, 3, 99, "leak")
    out = unprivileged_lab.path / "out"
    unprivileged_lab.output("export", folder, "--format", "csv,trace,db", "-o", out)
    steps = {host: STEPS + 1 - first for host, first in first_steps.items()}

    (path,) = out.glob("trace/npu0_*")
    events = json.loads(path.read_text())
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    ends = {names[e["pid"]]: e["args"]["size"] for e in events if e["ph"] == "C"}
    assert ends == {f"101@{host} python train.py": n * 2 * MIB for host, n in steps.items()}
    lanes = Counter((e["pid"], e["tid"]) for e in events if e["name"].startswith("step "))
    assert sorted(lanes.values()) == sorted(steps.values())

    (path,) = out.glob("dump/*.csv")
    assert set(re.findall(r"host:(\w+)", path.read_text())) == set(steps)
    live = sorted(8 * [count * 2 * MIB for count in steps.values()])
    assert sorted(book["live_bytes"] for book in report(unprivileged_lab, path)["books"]) == live

    mallocs = 0
    for path in out.glob("dump/*.db"):
        with sqlite3.connect(path) as db:
            (table,) = db.execute(
                "select name from sqlite_master where name like '%dump'"
            ).fetchone()
            rows = db.execute(f"select Event, Attr from {table}").fetchall()
        assert not any("shadow" in (attr or "") for _, attr in rows)
        mallocs += sum(event == "MALLOC" for event, _ in rows)
    assert mallocs == 8 * 13 * sum(steps.values())


def test_tracers_share_a_folder_under_one_run_id(lab):
    folder, jobs = lab.path / "shared", [lab.job() for _ in range(4)]
    lab.attach(jobs.pop(), flags=("--run-id", "earlier"), folder=folder).stop()
    tracers = [
        lab.tracer("-p", job.pid, "--run-id", "job 7", prefix=on_host(host), folder=folder)
        for job, host in zip(jobs, "aab")
    ]
    for count, (job, tracer) in enumerate(zip(jobs, tracers), 1):
        tracer.until_tracing()
        job.do(f"hold {count} {2 * MIB}")
    for tracer in tracers:
        tracer.child.signal(signal.SIGINT)
    assert [tracer.child.wait() for tracer in tracers] == [0, 0, 0]

    stored = [json.loads(path.read_text())["run_id"] for path in folder.glob("summary_*")]
    assert sorted(stored) == ["earlier", "job 7", "job 7", "job 7"]
    newest = re.search(r"\d{14}", max(folder.glob("*.mslk")).name).group()
    assert all(newest in link.resolve().name for link in (folder / "latest").iterdir())
    (folder / "leaks_capture_99990101000000.mslk").touch()
    for given in folder, folder / "latest":
        summary = report(lab, given)
        hosts = {process["pid"]: process["host"] for process in summary["processes"]}
        books = sorted((b["live_blocks"], b["pid"], hosts[b["pid"]]) for b in summary["books"])
        assert books == [(n + 1, job.pid, "aab"[n]) for n, job in enumerate(jobs)]
        assert summary["run_id"] == "job 7"
    assert "99990101000000" in lab.run_program("report", folder).stderr.whole()


def test_the_slurm_script_on_a_stand_in_for_srun(lab):
    srun = lab.folder("slurm") / "srun"
    srun.write_text(
        "#!/bin/sh\nshift\nfor node in 0 1; do\n"
        '  unshare --uts sh -c \'hostname "$0" && exec "$@"\' node$node env RANK=$node "$@" &\n'
        "done\nwait\n"
    )
    srun.chmod(0o755)
    variables = {"PATH": f"{srun.parent}:/usr/bin:/bin", "MSLEAKS_PROGRAM": str(build.PROGRAM)}
    variables |= {"SLURM_JOB_ID": "42", "SLURM_SUBMIT_DIR": str(lab.path)}
    command = (DEPLOY / "trace.sbatch", lab.workload("train"))
    child = lab.start(*command, libraries=lab.libraries, environment=variables)

    assert child.wait() == 0, child.stderr.text
    assert all(word in child.stdout.whole() for word in ("record_loss", "@node0", "@node1"))
    summary = report(lab, lab.path / "leaksDumpResults/42")
    assert summary["run_id"] == "42.0"
    assert {(p["host"], p["rank"]) for p in summary["processes"]} == {("node0", 0), ("node1", 1)}


def test_the_capabilities_of_the_unit_and_the_daemonset_are_enough(lab):
    names = re.findall(r"CAP_(\w+)", (DEPLOY / "msleaks-bpf.service").read_text())
    assert f"add: [{', '.join(names)}]" in (DEPLOY / "daemonset.yaml").read_text()
    kept = ",".join(f"+{name.lower()}" for name in names)
    job, path = lab.job(prefix=AS_NOBODY), lab.path / "m.prom"
    prefix = ("setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set=-all,{kept}")
    # Small, so that perf buffers need no CAP_IPC_LOCK where they are forced on a new kernel.
    flags = ("--metrics", path, "--format=none", "--buffer=1M")
    tracer = lab.attach(job, flags=flags, prefix=prefix)
    job.do("hold 3 4096")

    results = tracer.stop()
    results.assert_books_equal(job.counts)
    assert "hold_blocks" in json.dumps(report(lab, tracer.folder)["sites"])
    assert values(path.read_text(), "events_total")[0] >= 3


def test_a_run_takes_in_every_segment_of_each_tracer(lab):
    folder, jobs = lab.path / "shared", [lab.job(), lab.job()]
    flags = ("--run-id", "x", "--max-disk", "256K", "--format", "none")
    for job in jobs:
        before = len(list(folder.glob("*_*_*_*.mslk")))
        tracer = lab.attach(job, flags=flags, folder=folder)
        job.do("hold 3 4096")
        while len(list(folder.glob("*_*_*_*.mslk"))) == before:
            job.do("churn 2000 4096")
        tracer.child.signal(signal.SIGINT)
        assert tracer.child.wait() == 0

    books = {b["pid"]: (b["allocations"], b["live_bytes"]) for b in report(lab, folder)["books"]}
    counts = {job.pid: job.counts["books"][0] for job in jobs}
    assert books == {pid: (b["allocations"], b["live_bytes"]) for pid, b in counts.items()}
