"""A full disk, a closed or stalled pipe, and exports that are cut short."""

import fcntl
import os
import re
import shutil
import signal
import time

import pytest
from harness import build, faults
from harness.child import poll
from harness.host import QUIET
from harness.job import Job

pytestmark = pytest.mark.host_only

PAGE = os.sysconf("SC_PAGESIZE")
FORMATS = "csv trace html python-trace db leakdiag snapshot pprof folded hotspots jsonl".split()


def redirected(redirections):
    return ("sh", "-c", f'exec "$@" {redirections}', "sh")


@pytest.mark.parametrize("flags", [(), ("--max-disk", "256K")], ids=["plain", "rolling"])
def test_a_full_disk_ends_the_recording_and_the_capture_says_where(lab, flags):
    disk, job = faults.SmallDisk(lab, "64K"), lab.job()
    tracer = lab.attach(job, flags=flags, prefix=disk.prefix, folder=disk.path)
    job.do("keep 8192")
    # A fast job can fill a chunk that is larger than the disk before the first flush.
    poll(lambda: faults.reported(lab, disk.path, disk.prefix).summary["sites"], "the first flush")
    poll(lambda: job.do("swap 4 500") or not tracer.child.is_running(), "the disk to fill")

    assert tracer.child.wait() == 1
    assert "No space left on device; make room" in tracer.child.stderr.whole()
    assert re.search(r"Anything after \d.*cut off", tracer.child.stdout.whole())
    faults.assert_nothing_attached(job.pid)
    results = faults.reported(lab, disk.path, disk.prefix)
    assert results.summary["complete"] is False
    assert results.site_holding(8192)["live_blocks"] == 1
    assert not any(disk.outside.rglob("*.part"))


def test_a_disk_that_is_full_from_the_start_runs_no_command(lab):
    disk = faults.SmallDisk(lab, "64K")
    disk.leave_room(0)
    tracer = lab.tracer("--", "echo", "begun", prefix=disk.prefix, folder=disk.path)

    assert tracer.child.wait() == 1
    assert "No space left" in tracer.child.stderr.whole() and tracer.child.stdout.whole() == ""
    assert os.listdir(disk.outside) == ["filler"]


def test_a_launched_command_outlasts_a_full_disk(lab):
    disk = faults.SmallDisk(lab, "64K")
    tracer, job = lab.launch(prefix=disk.prefix, folder=disk.path)
    poll(lambda: job.do("swap 4 500") or "No space" in tracer.child.stderr.text, "the disk to fill")
    poll(lambda: not faults.changed_code(job.pid), "the probes to go")
    job.do("keep 4096")
    job.exit(7)

    assert tracer.child.wait() == 7


def fifo(lab):
    """Return its reading end, which does not wait for a writer."""
    os.mkfifo(lab.path / "pipe")
    return open(os.open(lab.path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", 0)


def until_probed(tracer):
    """For a tracer whose stderr cannot be read."""
    poll(lambda: any(tracer.folder.glob("*.mslk")), "a start")


@pytest.mark.parametrize("streams", [">pipe 2>&1", "<&- >&- 2>&-"], ids=["pipe", "descriptors"])
def test_closed_output_costs_the_files_nothing(lab, streams):
    job = lab.job()
    with fifo(lab):
        tracer = lab.tracer("-p", job.pid, prefix=redirected(streams))
        until_probed(tracer)
    tracer.child.signal(signal.SIGUSR1)  # which it would announce
    job.do("hold 3 4064", "release 1")
    job.exit()
    results = tracer.finish(status=1)

    results.assert_nothing_lost()
    results.assert_books_equal(job.counts)


def test_no_file_takes_the_place_of_a_closed_descriptor(lab):
    """Messages would be written into it. A launched command still finds them closed."""
    script = (
        "for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && exit 9; done; ls -lL /proc/$PPID/fd/[012] >fds"
    )
    tracer = lab.tracer(*QUIET, "--", "sh", "-c", script, prefix=redirected("<&- >&- 2>&-"))

    assert tracer.child.wait() == 1
    assert [line[0] for line in (lab.path / "fds").read_text().splitlines()] == ["c"] * 3


def test_a_stalled_reader_of_messages_never_holds_up_the_job(lab):
    job = lab.job()
    with fifo(lab) as reader, open(lab.path / "pipe", "wb", 0) as writer:
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PAGE)
        writer.write(bytes(PAGE))
        tracer = lab.tracer("-p", job.pid, "--buffer", "64K", *QUIET, prefix=redirected("2>pipe"))
        until_probed(tracer)
        job.do("churn 2000 1000")
        job.exit()
        assert job.child.wait() == 0
        reader.read(PAGE)
        results = tracer.finish()

    (loss,), books = results.summary["losses"], results.books(job.pid)
    seen = sum(book["allocations"] + book["frees"] + book["unmatched_frees"] for book in books)
    assert (loss["pid"], seen + loss["events"]) == (job.pid, 4000)


@pytest.fixture(scope="module")
def capture(shared_lab):
    """One that gives every format a file."""
    job = Job(shared_lab.start(*faults.busy_python(shared_lab), libraries=shared_lab.libraries))
    tracer = shared_lab.attach(job, flags=("--python-trace", *QUIET))
    faults.set_going(job, 2000, faults.SIGNALS)
    time.sleep(0.3)
    return tracer.stop().latest / "capture.mslk"


def files_in(folder):
    """Those that have their final names."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".part")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def export(lab, capture, name, folder, prefix=(), **options):
    return lab.start(
        *prefix, build.PROGRAM, "export", capture, "--format", name, "-o", folder, **options
    )


def whole_export(lab, capture, name):
    assert export(lab, capture, name, lab.path / "whole").wait() == 0
    files = files_in(lab.path / "whole")
    assert files
    return files


def killed_at(size):
    """SIGXFSZ is as sudden as SIGKILL, and comes at a byte of our choice."""
    return ("env", "--default-signal", "prlimit", "--core=0", f"--fsize={size}")


def spread(end):
    """From just below `end` down towards 0."""
    count = faults.times(1, 12)
    return {(end - 1) * (count - n) // count for n in range(count)}


def test_every_format_is_tried(lab):
    said = lab.run_program("export", "any", "--format", "unknown").stderr.whole()
    assert f"expected none or {' or '.join(FORMATS)} (" in said


@pytest.mark.parametrize("name", FORMATS)
def test_a_full_disk_leaves_no_part_of_a_file(lab, capture, name):
    whole, disk = whole_export(lab, capture, name), faults.SmallDisk(lab, "64M")
    # Files that are alike are one with two names.
    for pages in spread(sum(-(-len(data) // PAGE) for data in set(whole.values()))):
        disk.leave_room(pages * PAGE)
        child = export(lab, capture, name, disk.path / "out", disk.prefix)

        assert child.wait() == 1
        assert "No space left on device; make room" in child.stderr.whole()
        assert files_in(disk.outside / "out").items() < whole.items()
        assert not any(disk.outside.rglob("*.part"))
        shutil.rmtree(disk.outside / "out")


def test_a_full_scratch_folder_leaves_no_db(lab, capture):
    disk, folder = faults.SmallDisk(lab, "16K"), lab.path / "out"
    child = export(lab, capture, "db", folder, disk.prefix, environment={"TMPDIR": str(disk.path)})

    assert child.wait() == 1 and "set TMPDIR" in child.stderr.whole()
    assert files_in(folder) == {} and not any(disk.outside.iterdir())


@pytest.mark.parametrize("name", FORMATS)
def test_a_killed_export_leaves_no_part_of_a_file_under_its_name(lab, capture, name):
    whole = whole_export(lab, capture, name)
    for size in spread(max(map(len, whole.values()))):
        folder = lab.path / f"out{size}"

        assert export(lab, capture, name, folder, killed_at(size)).wait() == -signal.SIGXFSZ
        assert files_in(folder).items() < whole.items()


@pytest.mark.parametrize("name", ["csv", "html"])
def test_a_comparison_that_is_cut_short_leaves_no_file(lab, capture, name):
    words = (build.PROGRAM, "compare", capture, capture, "--format", name, "-o")
    disk, folder = faults.SmallDisk(lab, "64K"), lab.path / "out"
    disk.leave_room(0)
    full = lab.start(*disk.prefix, *words, disk.path / "out")

    assert full.wait() == 1 and "No space left on device; make room" in full.stderr.whole()
    assert os.listdir(disk.outside / "out/compare") == []
    assert lab.start(*killed_at(40), *words, folder).wait() == -signal.SIGXFSZ
    assert [path.suffix for path in (folder / "compare").iterdir()] == [".part"]
