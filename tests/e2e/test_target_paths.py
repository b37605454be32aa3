"""A path that a target chose is opened with its rights, inside its root, and never waited on."""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from harness import build
from harness.job import Job
from harness.lab import AS_NOBODY, NOBODY, after_mount
from harness.results import functions
from harness.trust import AS_IF_SUDO, Tripwire

host_only = pytest.mark.host_only
GROUP = 4242
IN_GROUP = (*AS_NOBODY[:-1], f"--groups={GROUP}")
DEBUG_FILE = build.WORKLOADS / "stripped_job.debug"
ALLOWED = ("anyone's", "the group's", "a link to anyone's")
FORBIDDEN = ("root's", "a link to root's", "in a closed folder", "a FIFO", "a device")


def plant(lab, kind, original, place):
    """Put a copy, or something in its stead, at `place`. Return the regular file, if any."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if kind == "a FIFO":
        return os.mkfifo(place, 0o666)
    if kind == "a device":
        return place.symlink_to("/dev/zero")
    file = place
    if "link" in kind or "closed" in kind:
        name = f"behind{len(list(lab.path.iterdir()))}"
        file = lab.folder(name, mode=0o700 if "closed" in kind else 0o755) / place.name
        place.symlink_to(file)
    shutil.copyfile(original, file)
    os.chown(file, 0, GROUP if "group" in kind else 0)
    file.chmod(0o640 if "root" in kind or "group" in kind else 0o644)
    return file


def start_copy(lab, program, prefix=IN_GROUP):
    return Job(lab.start(*prefix, program, libraries=lab.libraries))


def sites_of(lab, jobs):
    """One recording of all, and the site of each one's block."""
    tracer = lab.attach(*jobs.values(), flags=("--format", "none"))
    for job in jobs.values():
        job.do("keep 4096")
    results = tracer.stop()
    return {kind: results.site_holding(4096, job.pid) for kind, job in jobs.items()}


def has_line(site):
    return any(frame["function"] == "keep_directly" and frame["line"] for frame in site["native"])


def build_id():
    notes = subprocess.check_output(["readelf", "-n", build.WORKLOADS / "job"], text=True)
    return re.search(r"Build ID: (\w+)", notes).group(1)


def by_debug_link(lab, folder):
    shutil.copy(build.WORKLOADS / "stripped_job", folder / "job")
    return folder / DEBUG_FILE.name, ()


def by_build_id(lab, folder):
    shutil.copy(build.WORKLOADS / "stripped_job", folder / "job")
    layers = f"lowerdir={folder}/lib:/usr/lib"
    place = folder / f"lib/debug/.build-id/{build_id()[:2]}/{build_id()[2:]}.debug"
    return place, after_mount("-t", "overlay", "-o", layers, "overlay", "/usr/lib")


def by_dwz_link(lab, folder):
    place, link = folder / "shared.debug", folder / "link"
    link.write_bytes(bytes(place) + b"\0" + bytes.fromhex(build_id()))
    section = f"--add-section=.gnu_debugaltlink={link}"
    subprocess.run(["objcopy", section, build.WORKLOADS / "job", folder / "job"], check=True)
    return place, ()


@pytest.mark.parametrize(
    "prepare",
    [by_debug_link, *(pytest.param(way, marks=host_only) for way in (by_build_id, by_dwz_link))],
)
def test_a_debug_file_is_read_only_if_the_job_could(lab, prepare):
    jobs, wires = {}, {}
    for number, kind in enumerate(ALLOWED + FORBIDDEN):
        folder = lab.folder(f"job{number}")
        place, mounts = prepare(lab, folder)
        if file := plant(lab, kind, DEBUG_FILE, place):
            wires[kind] = Tripwire(file)
        jobs[kind] = start_copy(lab, folder / "job", (*mounts, *IN_GROUP))
    sites = sites_of(lab, jobs)

    assert {kind for kind, site in sites.items() if has_line(site)} == set(ALLOWED)
    assert {kind for kind, wire in wires.items() if wire.was_read()} <= set(ALLOWED)


def test_a_link_is_followed_inside_the_jobs_root_and_not_in_ours(lab):
    """The job is root, and sees another folder at the place that the link names."""
    jobs, ours = {}, lab.folder("ours")
    wire = Tripwire(shutil.copy(DEBUG_FILE, ours / "file"))
    for kind in ("has it", "lacks it"):
        folder, theirs = lab.folder(kind), lab.folder(f"mounted {kind}")
        if kind == "has it":
            shutil.copy(DEBUG_FILE, theirs / "file")
        by_debug_link(lab, folder)[0].symlink_to(ours / "file")
        jobs[kind] = start_copy(lab, folder / "job", after_mount("--bind", theirs, ours))

    assert [kind for kind, site in sites_of(lab, jobs).items() if has_line(site)] == ["has it"]
    assert not wire.was_read()


def test_a_lease_on_a_debug_file_is_not_waited_for(lab):
    """An open that waited would outlast the lease, and find the names."""
    place, _ = by_debug_link(lab, lab.folder("job"))
    with open(shutil.copy(DEBUG_FILE, place), "r+b") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        (site,) = sites_of(lab, {"": start_copy(lab, place.parent / "job")}).values()
        assert fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "nothing tried to open it"
    assert not has_line(site)


@host_only
def test_split_dwarf_is_not_opened(lab):
    source = build.TESTS / "workloads/late_loader.c"
    subprocess.run(["cc", "-g", "-gsplit-dwarf", "-o", "job", source], cwd=lab.path, check=True)
    (split,) = lab.path.glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    job = start_copy(lab, lab.path / "job")
    job.do("load libascendcl.so")
    tracer = lab.tracer("-p", job.pid, "--format", "none").until_tracing()
    job.do("keep 4096")

    assert "keep_late" in functions(tracer.stop().site_holding(4096))


def plant_libraries(lab):
    """A library path with a library that no job has loaded in each folder, and their wires."""
    original = build.STANDINS / "frameworks/cxx_abi_1/libatb.so"
    folders, wires = [lab.libraries], {}
    for number, kind in enumerate(ALLOWED + FORBIDDEN):
        folders.append(lab.folder(f"lib{number}"))
        if file := plant(lab, kind, original, folders[-1] / "libatb.so"):
            wires[kind] = Tripwire(file)
    return ":".join(map(str, folders)), wires


def read_among(wires):
    return {kind for kind, wire in wires.items() if wire.was_read()}


def test_libraries_on_a_jobs_path_are_read_only_if_it_could(lab):
    path, wires = plant_libraries(lab)
    job = lab.job(libraries=path, prefix=IN_GROUP)
    lab.attach(job, flags=("--format", "none")).stop()

    assert read_among(wires) == set(ALLOWED)


def test_libraries_on_a_commands_path_are_read_as_the_user_who_ran_sudo(lab):
    path, wires = plant_libraries(lab)
    lab.tracer("--format=none", "--", "true", libraries=path, environment=AS_IF_SUDO).finish()

    assert read_among(wires) == set(ALLOWED) - {"the group's"}


@host_only
def test_a_setuid_programs_paths_are_opened_as_the_user_who_ran_it(lab):
    path, wires = plant_libraries(lab)
    script = (
        "import ctypes, os; os.setgroups([]); "
        f"os.setresgid({NOBODY}, 0, 0); os.setresuid({NOBODY}, 0, 0); "
        "ctypes.CDLL('libascend_hal.so'); input('ready')"
    )
    child = lab.start(sys.executable, "-c", script, libraries=path)
    child.stdout.expect("ready")

    assert json.loads(lab.run_program("doctor", "--json", "-p", child.pid).stdout.whole())["ok"]
    assert read_among(wires) == set(ALLOWED) - {"the group's"}


@pytest.mark.parametrize("change", ["none", "closed", "linked", "a FIFO"])
def test_the_path_of_a_file_that_an_ended_process_mapped(lab, change):
    """Only the path is left, and another user could have changed what it leads to."""
    library = lab.folder("late") / "libplain.so"
    shutil.copy(lab.libraries / "libms_tools_ext.so", library)
    job = lab.job("late_loader", prefix=AS_NOBODY)
    job.do("load libascendcl.so")
    tracer = lab.tracer("-p", job.pid, "--format", "none").until_tracing()
    with tracer.child.paused():
        job.do(f"load-marks {library}")
        job.exit()
        assert job.child.wait() == 0
        moved = library
        if change == "closed":
            library.chmod(0o600)
        elif change != "none":
            moved = library.rename(lab.path / "moved.so")
            library.symlink_to(moved) if change == "linked" else os.mkfifo(library)
        wire = Tripwire(moved)
    tracer.finish()

    assert wire.was_read() == (change == "none")
