"""Root is given up before anything is analysed, and other users' links do not steer it."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import build
from harness.child import poll
from harness.lab import AS_NOBODY, NOBODY
from harness.trust import (
    AS_IF_SUDO,
    STRANGER,
    Tripwire,
    blocked_stdout,
    held_thread,
    plant_link,
    rights_of_threads,
)

CAP_DAC_OVERRIDE = 1 << 1
callers = pytest.mark.parametrize("uid", [NOBODY, 0], ids=["sudo", "root"])


def started_by(uid):
    return {"environment": AS_IF_SUDO if uid else {}}


def until_all_threads_are(uid, child, capabilities=0):
    ids = frozenset([uid])
    groups = ids if uid else frozenset(os.getgroups())

    def check():
        assert child.is_running(), child.stderr.text
        return rights_of_threads(child.pid) == {(ids, ids, groups, capabilities, 1)}

    poll(check, "every thread to give up its privileges")


@pytest.fixture(scope="module")
def private_run(shared_lab):
    """Root's own, which no other user can read."""
    command = ("--format=none", "--", shared_lab.workload("job"), "keep 4096")
    return shared_lab.tracer(*command, libraries=shared_lab.libraries).finish()


@pytest.mark.parametrize("uid, flags", [(NOBODY, ()), (0, ()), (NOBODY, ("--stream",))])
def test_every_thread_gives_up_root_after_tracing(lab, uid, flags):
    job = lab.job()
    with blocked_stdout(lab) as prefix:
        tracer = lab.attach(job, flags=flags, prefix=prefix, **started_by(uid))
        job.do("hold 3 1000")
        tracer.child.signal(signal.SIGINT)
        until_all_threads_are(uid, tracer.child)
        assert len(os.listdir(f"/proc/{tracer.child.pid}/task")) > 1
        memory = lab.start(*AS_NOBODY, "cat", f"/proc/{tracer.child.pid}/maps")
        assert memory.wait() == 1

    tracer.finish().assert_books_equal(job.counts)
    assert {path.lstat().st_uid for path in tracer.folder.rglob("*")} == {uid}
    assert "keeping" not in tracer.child.stderr.whole()


@callers
def test_files_are_exported_without_root(lab, private_run, uid):
    """The db is built in TMPDIR, where here only a privileged process could write."""
    environment = {**started_by(uid)["environment"], "TMPDIR": str(lab.folder("tmp", STRANGER))}
    output = lab.folder("home", owner=uid)
    job = (lab.workload("job"), "keep 4096")
    for arguments in (("--", *job), ()):
        command = ("record",) if arguments else ("export", private_run.folder)
        child = lab.run_program(
            *(*command, "-o", output, "--format=db", *arguments),
            libraries=lab.libraries,
            environment=environment,
        )
        assert child.wait() == 1
        assert "Permission denied; set TMPDIR" in child.stderr.whole()


def test_the_report_does_not_wait_for_a_thread_that_removes_probes(lab):
    job = lab.job()
    tracer = lab.attach(job, environment=AS_IF_SUDO)
    threads = Path(f"/proc/{tracer.child.pid}/task").iterdir()
    closer = next(task for task in threads if "closer" in (task / "comm").read_text())
    job.do("keep 4096")
    with held_thread(int(closer.name)):
        tracer.child.signal(signal.SIGINT)
        tracer.child.stdout.expect("keep_directly")

    tracer.finish().assert_books_equal(job.counts)


@callers
@pytest.mark.parametrize("closed", [".", "dump"])
def test_one_capability_is_kept_for_a_folder_that_needs_it(lab, uid, closed):
    job, folder = lab.job(), lab.folder("results", owner=uid)
    (folder / closed).mkdir(exist_ok=True)
    os.chown(folder / closed, STRANGER, STRANGER)
    with blocked_stdout(lab) as prefix:
        tracer = lab.attach(job, prefix=prefix, folder=folder, **started_by(uid))
        job.do("keep 4096")
        tracer.child.signal(signal.SIGINT)
        until_all_threads_are(uid, tracer.child, CAP_DAC_OVERRIDE)

    results = tracer.finish()
    assert len(results.events("MALLOC")) == 1
    assert (results.latest / "leaks_dump.csv").stat().st_uid == uid
    assert "keeping CAP_DAC_OVERRIDE" in tracer.child.stderr.whole()


def test_another_users_command_still_gets_signals_after_the_detach(lab):
    command = ("--duration", "0.1", "--", *AS_NOBODY, lab.workload("job"))
    tracer = lab.tracer(*command, libraries=lab.libraries)
    tracer.launched_job()
    until_all_threads_are(0, tracer.child)
    tracer.child.signal(signal.SIGTERM)

    assert tracer.child.wait() == 128 + signal.SIGTERM


@callers
@pytest.mark.parametrize("command", ["report", "hotspots", "export", "compare"])
def test_a_reading_command_opens_its_input_and_then_has_no_privileges(
    lab, private_run, uid, command
):
    output = lab.folder("home", owner=uid) / "new"
    rest = {
        "export": ("--format", "csv", "-o", output),
        "compare": (private_run.latest, "-o", output),
    }.get(command, ())
    with blocked_stdout(lab) as prefix:
        child = lab.start(
            *prefix, build.PROGRAM, command, private_run.folder, *rest, **started_by(uid)
        )
        until_all_threads_are(uid, child)

    assert child.wait() == 0, child.stderr.whole()
    assert [path.stat().st_uid for path in output.rglob("*.csv")] == [uid] * bool(rest)


@pytest.mark.parametrize(
    "name", ["leaks_capture_20250101000000.mslk", "capture.mslk", "leaks_dump_20250101000000.csv"]
)
def test_a_strangers_link_in_a_folder_leads_root_only_to_that_users_files(lab, private_run, name):
    secret = lab.folder("closed", mode=0o700) / "leaks_capture_20250101000000.mslk"
    shutil.copy(private_run.latest / "capture.mslk", secret)
    common, wire = lab.folder("common", mode=0o777), Tripwire(secret)
    plant_link(common / name, secret, STRANGER)

    refused = lab.run_program("report", common)
    assert refused.wait() == 1 and "another user's symlink" in refused.stderr.whole()
    assert not wire.was_read()
    os.chown(secret, STRANGER, STRANGER)
    assert lab.run_program("report", common).wait() == 0


@pytest.mark.parametrize("name", ["leaks_capture_20250101000000.mslk", "capture.mslk"])
def test_a_fifo_in_a_folder_is_refused(unprivileged_lab, name):
    os.mkfifo(unprivileged_lab.path / name)
    child = unprivileged_lab.run_program("report", unprivileged_lab.path)

    assert child.wait() == 1 and "not a regular file" in child.stderr.whole()


def test_links_under_the_names_of_outputs_are_never_written_through(lab):
    victim, common = lab.folder("victim"), lab.folder("common", mode=0o777)
    (victim / "file").write_text("untouched")
    (common / "latest").mkdir()
    for name in ("visualize_data.bin", "latest/summary.json", "latest/capture.mslk"):
        plant_link(common / name, victim / "file", STRANGER)
    flags = ("--format=hotspots", "--", lab.workload("job"), "keep 4096")
    lab.tracer(*flags, libraries=lab.libraries, folder=common).finish().site_holding(4096)

    assert [path.read_text() for path in victim.iterdir()] == ["untouched"]


def test_a_programs_name_does_not_steer_a_file_out_of_the_folder(lab):
    rename = "import os, sys; os.execv(sys.argv[1], ['../../..'])"
    job = lab.job(prefix=("/usr/bin/python3", "-c", rename))
    tracer = lab.attach(job, flags=("--format", "leakdiag"), folder=lab.folder("top") / "a/b")
    job.do("keep 4096")
    tracer.stop()

    assert {path.parent.name for path in lab.path.rglob("*.xml")} == {"leakdiag", "latest"}
