"""libmsleaks, as a user meets it: installed, and built against outside the checkout."""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import build
from harness.child import output_of, poll
from harness.job import Job

pytestmark = pytest.mark.host_only

MEMORY, LAUNCH, API, MEMCPY, MEMSET, MARKER, COMMUNICATION, PROCESS, LOSS = range(1, 10)
ERROR_STATE, ERROR_SOURCE, ERROR_BUFFER, ERROR_TIMEOUT = -3, -4, -6, -7
FIXTURES = build.TESTS / "fixtures/activity"


@pytest.fixture(scope="module")
def installed(shared_lab):
    """What `make install` gave, in a place that it never knew of."""
    root = shutil.copytree(build.BUILD / "staged", shared_lab.path / "root", symlinks=True)
    prefix = root / "opt/msleaks"
    search = {"PKG_CONFIG_LIBDIR": prefix / "lib/pkgconfig", "PKG_CONFIG_SYSROOT_DIR": root}
    flags = output_of("pkg-config", "--cflags", "--libs", "msleaks", env={**os.environ, **search})

    def compile(source, *compiler):
        copy = Path(shutil.copy(source, shared_lab.path))
        command = [*(compiler or ["cc"]), "-Wall", "-Wextra", "-Werror", "-o", copy.stem, copy.name]
        output_of(*command, *flags.split(), cwd=shared_lab.path)
        return copy.with_suffix("")

    return SimpleNamespace(
        prefix=prefix,
        lib=prefix / "lib",
        compile=compile,
        example=compile(build.TESTS.parent / "examples/activity.c"),
        consumer=compile(FIXTURES / "consumer.c"),
    )


@pytest.fixture(scope="module")
def known(shared_lab, installed):
    """One workload, seen by the example and the recorder at once."""
    job = shared_lab.job()
    tracer = shared_lab.attach(job)
    example = shared_lab.start(installed.example, job.pid, libraries=installed.lib)
    example.stderr.expect("Started")
    step = job.do("start-range step")
    job.do("hold 5 4064", "churn 300 992", "release 2", "mark halfway")
    launches = job.do("launch-in-every-way")
    job.do(f"end-range {step}")
    job.exit()
    assert example.wait() == 0
    (capture,) = tracer.finish().folder.glob("*.mslk")
    (book,) = job.counts["books"]
    return SimpleNamespace(live=example, capture=capture, book=book, launches=launches)


def assert_example_saw_everything(example, known):
    lines = [line.split() for line in example.stdout.whole().splitlines()]
    assert Counter(line[0] for line in lines) == {
        "allocate": known.book["allocations"],
        "release": known.book["frees"],
        "launch": known.launches,
        "marker": 3,
    }
    live = {}
    for what, *rest in lines:
        if what == "allocate":
            live[rest[0]] = int(rest[1])
        elif what == "release":
            del live[rest[0]]
    assert sum(live.values()) == known.book["live_bytes"]
    assert [line[1] for line in lines if line[0] == "marker"] == ["step", "halfway", "-"]
    assert ["launch", "Gather"] in lines
    assert example.stderr.whole() == f"Started.\n{len(lines)} records, 0 dropped, 0 lost\n"


def test_the_example_receives_every_record_live(known):
    assert_example_saw_everything(known.live, known)


def test_the_example_receives_every_record_of_a_capture(shared_lab, installed, known):
    example = shared_lab.start(installed.example, known.capture, libraries=installed.lib)
    assert example.wait() == 0
    assert_example_saw_everything(example, known)


def test_a_program_with_shorter_structs_still_works(shared_lab, installed, known):
    program = installed.compile(FIXTURES / "older.c")
    older = shared_lab.start(program, known.capture, libraries=installed.lib)
    assert older.wait() == 0
    allocations, frees = known.book["allocations"], known.book["frees"]
    assert Counter(older.stdout.whole().splitlines()) == {
        "memory 1": allocations,
        "memory 2": frees,
        **dict.fromkeys(["marker step", "marker halfway", "marker -"], 1),
        f"delivered {allocations + frees + 3}": 1,
    }


def test_the_library_exports_the_headers_functions_and_nothing_else(installed):
    header = (installed.prefix / "include/msleaks/activity.h").read_text()
    declared = re.findall(r"\b(msleaks_\w+)\(", re.sub(r"(?s)/\*.*?\*/", "", header))
    library = installed.lib / "libmsleaks.so"
    symbols = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert sorted(symbols) == sorted(["MSLEAKS_1", *(f"{name}@@MSLEAKS_1" for name in declared)])
    assert "soname: [libmsleaks.so.1]" in output_of("readelf", "--dynamic", library)


@pytest.mark.parametrize("compiler, name", [("cc -std=c99", "c.c"), ("c++ -std=c++11", "cxx.cpp")])
def test_the_header_stands_alone(installed, tmp_path, compiler, name):
    source = tmp_path / name
    source.write_text("#include <msleaks/activity.h>\nint main(){return *msleaks_error_message();}")
    program = installed.compile(source, *compiler.split(), "-pedantic")
    assert subprocess.run(program, env={"LD_LIBRARY_PATH": installed.lib}).returncode == 0


def consume(lab, installed, job, *kinds, buffer=4096, queue=0, ring=0):
    command = (installed.consumer, job.pid, buffer, queue, ring)
    consumer = Job(lab.start(*command, libraries=installed.lib))
    for step in ("open", *(f"enable {kind}" for kind in kinds), "start"):
        assert consumer.do(step) == 0, consumer.counts["message"]
    job.do("restart-counts")
    return consumer


def calls_of(job):
    return sum(book["allocations"] + book["frees"] for book in job.counts["books"])


def until(consumer, condition, what):
    poll(lambda: consumer.do("status") == 0 and condition(consumer.counts), what)


def test_a_blocked_consumer_holds_up_nothing_and_gets_an_exact_count(lab, installed):
    job = lab.job()
    consumer = consume(lab, installed, job, MEMORY, LOSS, buffer=256, queue=32768)
    consumer.do("block")
    job.do("churn 10 1000")
    until(consumer, lambda counts: counts["blocked"], "the callback to block")

    job.do("churn 2000 1000")
    job.exit()
    assert job.child.wait() == 0
    until(consumer, lambda counts: counts["dropped"], "the ring to be drained")
    assert consumer.do("wait 0") == ERROR_TIMEOUT
    assert consumer.counts["blocked"] and consumer.counts["seen"][MEMORY] == 0

    assert consumer.do("unblock", "wait -1") == 0
    counts = consumer.counts
    assert counts["delivered"] == counts["seen"][MEMORY] > 0
    assert counts["delivered"] + counts["dropped"] == calls_of(job) == 4020
    assert counts["said_dropped"] == counts["dropped"]
    assert (counts["lost"], counts["complete"], counts["buffers_out"]) == (0, 0, 0)


def test_what_the_kernel_lost_is_reported(lab, installed):
    job = lab.job()
    consumer = consume(lab, installed, job, MEMORY, LOSS, ring=65536)
    with consumer.child.paused():
        job.do("churn 2000 1000")

    assert consumer.do("stop", "wait -1") == 0
    counts = consumer.counts
    assert counts["said_lost"] == counts["lost"] > 0
    assert counts["seen"][MEMORY] + counts["lost"] == calls_of(job)
    assert (counts["dropped"], counts["complete"]) == (0, 0)


def test_kinds_change_while_running_and_the_library_opens_again(lab, installed):
    job = lab.job()
    consumer = consume(lab, installed, job, MEMORY)
    job.do("churn 1 1000", "mark unseen")
    consumer.do(f"enable {MARKER}")
    job.do("churn 2 1000", "mark seen")
    consumer.do(f"disable {MEMORY}")
    job.do("churn 4 1000", "mark seen")
    assert consumer.do("flush") == 0
    assert (consumer.counts["seen"][MEMORY], consumer.counts["seen"][MARKER]) == (6, 2)
    assert consumer.do(f"enable {MEMCPY}") == ERROR_STATE
    assert "MSLEAKS_TIME_CALLS" in consumer.counts["message"]
    assert consumer.do("close") == 0
    assert os.listdir(f"/proc/{consumer.pid}/task") == [str(consumer.pid)]
    assert sorted(os.listdir(f"/proc/{consumer.pid}/fd")) == ["0", "1", "2"]

    assert consumer.do("open", f"enable {MEMORY}", "start") == 0
    line = job.do("hold 1 4064")
    assert consumer.do("stop", "wait -1") == 0
    assert (consumer.counts["delivered"], consumer.counts["complete"]) == (1, 1)
    assert consumer.do("line hold_blocks") == line
    assert consumer.counts["signals"] == 0
    assert consumer.child.stderr.text == ""


def test_enabling_a_kind_of_call_times_the_calls(lab, installed):
    job = lab.job()
    consumer = consume(lab, installed, job, API)
    job.do("churn 10 1000")
    assert consumer.do("close", "open", f"enable {API}", "start") == 0
    job.do("churn 5 1000")
    assert consumer.do("flush") == 0
    # aclrtMalloc, aclrtFree, and the rt function inside each.
    assert consumer.counts["seen"][API] == (10 + 5) * 4


def test_the_librarys_threads_leave_signals_to_the_program(lab, installed):
    consumer = consume(lab, installed, lab.job(), MEMORY)
    threads = set(os.listdir(f"/proc/{consumer.pid}/task")) - {str(consumer.pid)}

    def mask(thread, name):
        status = Path(f"/proc/{consumer.pid}/task/{thread}/status").read_text()
        bits = int(re.search(rf"{name}:\s*(\w+)", status).group(1), 16)
        return {number for number in range(1, 32) if bits >> (number - 1) & 1}

    assert mask(consumer.pid, "SigCgt") == {signal.SIGCHLD}
    assert mask(consumer.pid, "SigBlk") == mask(consumer.pid, "SigIgn") == set()
    assert threads
    for thread in threads:
        assert {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1} <= mask(thread, "SigBlk")


def test_a_record_too_long_for_the_buffer_is_counted_and_the_rest_arrive(lab, installed):
    job = lab.job()
    consumer = consume(lab, installed, job, MARKER, buffer=128)
    job.do("mark short", "mark " + "long" * 30, "mark short")

    assert consumer.do("stop", "wait -1") == ERROR_BUFFER
    counts = consumer.counts
    assert "128 bytes was too small" in counts["message"]
    assert (counts["seen"][MARKER], counts["dropped"], counts["buffers_out"]) == (2, 1, 0)


def test_a_process_that_is_gone_is_an_error_with_a_message(lab, installed):
    job = lab.job()
    job.exit()
    job.child.wait()
    consumer = Job(lab.start(installed.consumer, job.pid, 4096, 0, 0, libraries=installed.lib))

    assert consumer.do("open", "start") == ERROR_SOURCE
    assert f"no such process: {job.pid}" in consumer.counts["message"]
    assert consumer.child.stderr.text == ""
