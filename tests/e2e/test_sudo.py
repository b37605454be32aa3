"""Under sudo, the files and the launched command are the calling user's."""

import re
import shutil
import stat
from pathlib import Path

import pytest

from harness.lab import NOBODY, after_mount
from harness.trust import AS_IF_SUDO, STRANGER, plant_link

DRIVER_GROUP = 4242


def ids_of(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return {int(word) for word in re.search(rf"^{field}:(.*)", status, re.M).group(1).split()}


def assert_private_to_nobody(folder):
    paths = [folder, *folder.rglob("*")]
    assert len(paths) >= 8
    for path in paths:
        status = path.lstat()
        assert (status.st_uid, status.st_gid) == (NOBODY, NOBODY), path
        if not path.is_symlink():
            assert stat.S_IMODE(status.st_mode) == (0o750 if path.is_dir() else 0o600), path


def test_files_and_the_command_belong_to_the_caller(lab):
    folder = lab.folder("home", owner=NOBODY) / "new/results"
    tracer, job = lab.launch(environment=AS_IF_SUDO, folder=folder)
    assert ids_of(job.pid, "Uid") == ids_of(job.pid, "Gid") == {NOBODY}
    assert 0 not in ids_of(job.pid, "Groups")
    job.do("hold 3 1000")
    job.exit()

    tracer.finish().assert_books_equal(job.counts)
    assert_private_to_nobody(folder.parent)


@pytest.mark.parametrize("output", ["link", "link/results"])
def test_a_strangers_symlink_on_the_way_is_refused(lab, output):
    victim, common = lab.folder("victim", mode=0o777), lab.folder("common", mode=0o777)
    plant_link(common / "link", victim, STRANGER)
    tracer = lab.tracer("--", "true", environment=AS_IF_SUDO, folder=common / output)

    assert tracer.child.wait() == 1
    (line,) = tracer.child.stderr.whole().splitlines()
    assert "link" in line.replace(str(common / "link"), "")
    assert list(victim.iterdir()) == []


def test_a_strangers_symlinks_inside_the_folder_are_not_followed(lab):
    victim, common = lab.folder("victim", mode=0o777), lab.folder("common", mode=0o777)
    for name in ("dump", "trace", "latest"):
        plant_link(common / name, victim, STRANGER)
    command = [lab.workload("job"), "keep 4096"]
    tracer = lab.tracer(
        "--", *command, libraries=lab.libraries, environment=AS_IF_SUDO, folder=common
    )

    assert tracer.child.wait() == 1
    assert "link" in tracer.child.stderr.whole()
    assert list(victim.iterdir()) == []


def test_the_callers_own_symlink_is_followed(lab):
    home, disk = lab.folder("home", owner=NOBODY), lab.folder("disk", owner=NOBODY)
    plant_link(home / "results", disk, NOBODY)
    lab.tracer("--", "true", environment=AS_IF_SUDO, folder=home / "results").finish()

    assert len(list(disk.glob("*.mslk"))) == 1


@pytest.mark.host_only
def test_real_sudo_gives_the_command_the_users_groups_and_library_path(lab):
    if not shutil.which("sudo"):
        pytest.skip("NOT TESTED: a launch under sudo, which is not installed")
    rules = lab.path / "sudoers"
    rules.write_text(f"Defaults env_reset\nnobody ALL=(root) NOPASSWD: {lab.public_program}\n")
    rules.chmod(0o440)
    folder = lab.folder("home", owner=NOBODY) / "results"
    prefix = (
        *after_mount("--bind", rules, "/etc/sudoers"),
        *("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", f"--groups={DRIVER_GROUP}"),
        *("sh", "-c", 'sudo -n "$@"; exit $?', "sh"),  # the user's shell stays, as at a prompt
    )
    tracer, job = lab.launch(
        prefix=prefix, program=lab.public_program, folder=folder, environment={"RANK": "3"}
    )

    assert ids_of(job.pid, "Uid") == ids_of(job.pid, "Gid") == {NOBODY}
    assert ids_of(job.pid, "Groups") == {DRIVER_GROUP}
    environment = Path(f"/proc/{job.pid}/environ").read_text().split("\0")
    assert {f"LD_LIBRARY_PATH={lab.libraries}", "RANK=3"} <= set(environment)
    job.do("device 0", "hold 3 1000")
    job.exit()
    tracer.finish().assert_books_equal(job.counts)
    assert_private_to_nobody(folder)


@pytest.mark.host_only
def test_a_path_chosen_in_a_root_shell_is_the_commands(lab):
    rules = lab.path / "sudoers"
    rules.write_text("Defaults env_reset\nnobody ALL=(root) NOPASSWD: ALL\n")
    rules.chmod(0o440)
    activated = lab.folder("activated")
    (activated / "true").write_text("#!/bin/sh\necho from the activated environment\n")
    (activated / "true").chmod(0o755)
    prefix = (
        *after_mount("--bind", rules, "/etc/sudoers"),
        *("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"),
        *("sudo", "-n", "sh", "-c", f'PATH={activated}:$PATH; "$@"; exit $?', "sh"),
    )
    tracer = lab.tracer("--", "true", prefix=prefix)
    tracer.finish()

    assert tracer.child.stdout.whole() == "from the activated environment\n"
