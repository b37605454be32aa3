"""`top`, in a pipe and on a terminal."""

import fcntl
import os
import re
import shutil
import signal
import struct
import termios

import pytest

from harness import build
from harness.child import poll
from harness.job import Job
from harness.metrics import values
from harness.terminal import COLOUR, CTRL_C, Terminal

MIB = 1 << 20
ENTER, LEAVE = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l"


def start_top(lab, job, *flags, **options):
    command = ("env", "--default-signal", build.PROGRAM, "top", "-p", job.pid)
    top = lab.start(*command, "--interval", "100ms", *flags, **options)
    top.stderr.expect("Tracing")
    return top


@pytest.mark.host_only
def test_plain_frames_have_the_books_and_the_growing_line(lab):
    odd_name = shutil.copy(lab.workload("job"), lab.path / "job\x1b[31m")
    job = Job(lab.start(odd_name, libraries=lab.libraries, environment={"RANK": "5"}))
    top = start_top(lab, job)
    files = set(lab.path.rglob("*"))
    held = job.do(f"hold 2 {512 * MIB}")
    job.do("release 1", "run-out-of-memory")
    line = job.do("keep 4096")
    growing = rf"Sites that grow.*\n.*\n(.+\n)*.* \+\S+ \S+ +keep_directly stacks.c:{line}\n"
    poll(lambda: job.do("keep 4096") and re.search(growing, top.stdout.text), "the growing line")
    top.signal(signal.SIGTERM)

    assert top.wait() == 0
    last = top.stdout.whole().rpartition("At ")[2]
    assert "1 process," in last and "0 lost, 1 OOM\n" in last
    assert re.search(rf"{job.pid} +5 +npu0 +hal +5\d\d\.?\d? MiB +1.0 GiB .* 1 +.*job\\x1b", last)
    assert re.search(rf"512\.?0? MiB .* hold_blocks memory.c:{held}\n", last)
    assert "\x1b" not in top.stdout.text
    assert set(lab.path.rglob("*")) == files


@pytest.mark.host_only
def test_it_ends_with_its_duration_or_its_reader(lab):
    job = lab.job()
    timed = start_top(lab, job, "--duration", "300ms")
    script = 'set -o pipefail; "$0" top -p "$1" --interval 100ms | head -1'
    piped = lab.start("bash", "-c", script, build.PROGRAM, job.pid)
    for child in timed, piped:
        assert child.wait() == 0 and child.stdout.whole().startswith("At ")


@pytest.mark.host_only
@pytest.mark.parametrize("way_out", ["q", CTRL_C, signal.SIGTERM, signal.SIGALRM, "\x1c", None])
def test_every_way_out_restores_the_terminal(lab, way_out):
    job, terminal = lab.job(), Terminal()
    modes = termios.tcgetattr(terminal.master)
    top = start_top(lab, job, terminal=terminal)
    top.stdout.expect("q quits")
    assert termios.tcgetattr(terminal.master) != modes
    if way_out is None:
        job.exit()
    else:
        (top.type if isinstance(way_out, str) else top.signal)(way_out)

    assert top.wait() == {"\x1c": -signal.SIGQUIT, signal.SIGALRM: -signal.SIGALRM}.get(way_out, 0)
    assert termios.tcgetattr(terminal.master) == modes
    assert top.stdout.whole().rindex(LEAVE) > top.stdout.text.rindex(ENTER)


@pytest.mark.host_only
def test_it_follows_the_window_and_outlasts_a_blocked_terminal(lab):
    job, terminal, metrics = lab.job(), Terminal(), lab.path / "m.prom"
    name = os.ttyname(terminal.slave.fileno())
    top = start_top(lab, job, "--metrics", metrics, terminal=terminal)
    job.do("hold 1 4096", "keep 4096")
    top.stdout.expect("Sites by live bytes")
    fcntl.ioctl(terminal.master, termios.TIOCSWINSZ, struct.pack("4H", 10, 30, 0, 0))
    top.stdout.expect(r"\x1b\[H[^\n]*\.\.\.")
    frame = top.stdout.expect(r"(?s)\x1b\[H.*?(?=\x1b\[H)")
    lines = re.sub(rf"{COLOUR}|\x1b\[2?[HKJ]", "", frame).split("\r\n")
    assert 5 <= len(lines) <= 10 and max(map(len, lines)) == 30

    with open(os.open(name, os.O_RDWR | os.O_NOCTTY), "rb") as same_terminal:
        termios.tcflow(same_terminal, termios.TCOOFF)
        for _ in range(3):
            job.do("hold 100 4096")
            wanted = [job.counts["books"][0]["live_bytes"]]
            poll(lambda: values(metrics.read_text(), "live_bytes") == wanted, "the books to go on")
        termios.tcflow(same_terminal, termios.TCOON)
    top.type("q")
    assert top.wait() == 0
