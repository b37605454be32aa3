"""Containers without an engine: namespaces, overlay mounts and cgroups that the test makes."""

import contextlib
import errno
import json
import re
import secrets
import subprocess
from pathlib import Path

import pytest

from .child import poll
from .lab import after_mount

NEW_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc")


def hierarchy(version):
    """Where a cgroup hierarchy is mounted in which an empty group limits nothing."""
    wanted = r"cgroup2 \S*" if version == 2 else r"cgroup \S*\b(?:pids|name=systemd)\b"
    found = re.search(rf"^\S+ (/sys/fs/cgroup\S*) {wanted}", Path("/proc/mounts").read_text(), re.M)
    return found and Path(found.group(1))


class Cgroups:
    """A tree of cgroups, removed once its processes have ended."""

    def __init__(self, version=2):
        self.mount = hierarchy(version) or hierarchy(3 - version)
        if not self.mount:
            pytest.skip("NOT TESTED: no cgroup filesystem is mounted below /sys/fs/cgroup")
        self.root = self.mount / f"msleaks-e2e-{secrets.token_hex(6)}"
        self.root.mkdir()

    def group(self, name):
        path = self.root / name
        path.mkdir(parents=True)
        return path

    def container(self, prefix=""):
        """Return an id, and a cgroup named after it as Docker names them."""
        identity = (prefix + secrets.token_hex(32))[:64]
        return identity, self.group(f"docker-{identity}.scope")

    def close(self):
        def removed(path):
            try:
                path.rmdir()
            except OSError as error:
                assert error.errno == errno.EBUSY
            return not path.exists()

        for path in sorted(self.root.glob("**/"), reverse=True):
            poll(lambda: removed(path), f"the processes of {path} to end")


@contextlib.contextmanager
def cgroups_of(lab, version=2):
    cgroups = Cgroups(version)
    try:
        yield cgroups
    finally:
        lab.end_children()
        cgroups.close()


def in_cgroup(group):
    return ("sh", "-c", 'echo 0 > "$1/cgroup.procs" && shift && exec "$@"', "sh", group)


def on_overlay(lab, name, *lower):
    """Return a prefix that mounts a writable layer over `lower`, and the same place for all."""
    own, point = lab.folder(name), lab.path / "root fs"
    point.mkdir(exist_ok=True)
    layers = f"lowerdir={':'.join(map(str, lower))},upperdir={own}/upper,workdir={own}/work"
    scratch = after_mount("-t", "tmpfs", "tmpfs", own)
    folders = ("sh", "-c", 'mkdir "$1/upper" "$1/work" && shift && exec "$@"', "sh", own)
    return (
        *scratch,
        *folders,
        *after_mount("-t", "overlay", "-o", layers, "overlay", point),
    ), point


def only_child(pid):
    """Its pid as the test sees it."""
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{pid}\n" in status.read_text(errors="replace"):
                return int(status.parent.name)
    raise AssertionError(f"process {pid} has no child")


def pids_of(pid):
    """What each pid namespace calls it, from the test's inwards."""
    line = re.search(r"^NStgid:(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)
    return [int(word) for word in line.group(1).split()]


class Pod:
    """A pid namespace that stands for a privileged container. A tracer in it sees no stranger."""

    def __init__(self, lab):
        self.lab = lab
        self._keeper = lab.start(*NEW_PID_NAMESPACE, "sh", "-c", "echo ready && exec cat")
        self._keeper.stdout.expect("ready")
        self.prefix = ("nsenter", "--pid", "--mount", f"--target={only_child(self._keeper.pid)}")

    def tracer(self, *arguments, **options):
        """Return it, and its own pid: nsenter stays as its parent."""
        tracer = self.lab.tracer(*arguments, prefix=self.prefix, **options).until_tracing()
        return tracer, only_child(tracer.child.pid)


def descriptors_of(pid):
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(str(link.readlink()))
    return targets


def map_entries_of(pid):
    """How many entries each of a tracer's hash maps has, by bpftool's count."""
    ids = set()
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            ids.update(re.findall(r"^map_id:\s*(\d+)", info.read_text(), re.M))

    def ask(verb, number):
        return json.loads(subprocess.check_output(["bpftool", "-j", "map", verb, "id", number]))

    maps = {number: ask("show", number) for number in ids}
    return {
        about["name"]: len(ask("dump", number))
        for number, about in maps.items()
        if about["type"] == "hash"
    }
