"""What cannot work gets one line with the remedy, before any tracing."""

import re
from pathlib import Path

import pytest

from harness.lab import AS_NOBODY, NOBODY, after_mount


def assert_refused(child, *patterns):
    assert child.wait() == 1
    assert child.stdout.whole() == ""
    (line,) = child.stderr.whole().splitlines()
    for pattern in patterns:
        assert re.search(pattern, line, re.IGNORECASE), line


def assert_command_refused(lab, *patterns, **options):
    """The command would print, so an empty stdout shows that it never ran."""
    tracer = lab.tracer("--", "echo", "the command ran", **options)
    assert_refused(tracer.child, *patterns)
    assert list(tracer.folder.glob("*.mslk")) == []


def test_no_such_process(lab):
    never_used = Path("/proc/sys/kernel/pid_max").read_text().strip()
    assert_refused(lab.tracer("-p", never_used).child, never_used, "process")


def test_no_ascend_library(lab):
    loader = lab.job("late_loader")
    assert_refused(lab.tracer("-p", loader.pid).child, "libascend_hal|Ascend", "--")


def test_no_such_command(lab):
    assert_refused(lab.tracer("--", "no-such-program").child, "no-such-program")


def test_no_privilege(lab):
    folder = lab.folder("home", owner=NOBODY) / "results"
    assert_command_refused(lab, "sudo", prefix=AS_NOBODY, program=lab.public_program, folder=folder)


def test_a_kernel_without_uprobes(lab):
    hidden = after_mount("-t", "tmpfs", "tmpfs", "/sys/bus/event_source/devices")
    assert_command_refused(lab, "CONFIG_UPROBE", prefix=hidden)


def test_an_unwritable_folder(lab):
    folder = lab.folder("read-only")
    read_only = after_mount("-t", "tmpfs", "-o", "ro", "tmpfs", folder)
    assert_command_refused(lab, re.escape(str(folder)), " -o", prefix=read_only, folder=folder)


@pytest.mark.parametrize(
    "content", [None, b"", b"not a capture" * 100], ids=["none", "empty", "text"]
)
def test_an_input_that_is_no_capture(unprivileged_lab, content):
    path = unprivileged_lab.path / "input.mslk"
    if content is not None:
        path.write_bytes(content)
    assert_refused(unprivileged_lab.run_program("report", path), "input.mslk")


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--",
        "--no-such-option -- true",
        "--dur 1 -- true",
        "report input.mslk --js",
        "report input.mslk --vie=oom",
        "-p",
        "-p abc",
        "-p 0",
        "--all-npus -- true",
        "--duration soon -- true",
        "--duration -1 -- true",
        "--device gpu -- true",
        "--buffer lots -- true",
        "--format csv,doc -- true",
        "--call-stack fortran -- true",
        "top --json",
        "report",
        "export input.mslk",
    ],
)
def test_wrong_usage(unprivileged_lab, arguments):
    child = unprivileged_lab.run_program(*arguments.split())

    assert child.wait() == 2
    assert child.stdout.whole() == ""
    assert child.stderr.whole().strip()
    assert list(unprivileged_lab.path.iterdir()) == []


@pytest.mark.parametrize("option, text", [("--help", "--all-npus"), ("--version", "msleaks-bpf")])
def test_help_and_version_go_to_stdout(unprivileged_lab, option, text):
    child = unprivileged_lab.run_program(option)

    assert child.wait() == 0
    assert text in child.stdout.whole()
    assert child.stderr.whole() == ""
