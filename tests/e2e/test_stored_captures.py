"""Captures of every format version open.

format-N.mslk is a recording of tests/workloads/train.c on arm64. kinds-N/ has the made-up jobs of
tests/fuzz/made_capture.c, which between them use every kind of record.
"""

import json
import re
import shutil

import pytest

from harness import build
from harness.lab import after_mount

CAPTURES = build.TESTS / "captures"
STEPS, BYTES_KEPT_EACH_STEP = 20, 4 << 20


def test_there_is_one_for_each_version_up_to_todays(unprivileged_lab):
    version = unprivileged_lab.run_program("--version").stdout.whole()
    newest = int(re.search(r"capture format (\d+)", version).group(1))

    names = "format-{}.mslk", "kinds-{}"
    expected = {name.format(number) for name in names for number in range(1, newest + 1)}
    assert {path.name for path in CAPTURES.iterdir()} == expected


@pytest.mark.parametrize("path", sorted(CAPTURES.glob("*.mslk")), ids=lambda path: path.name)
def test_it_opens_whole(unprivileged_lab, path):
    summary = json.loads(unprivileged_lab.run_program("report", "--json", path).stdout.whole())

    assert summary["complete"] is True
    assert summary["steps"] == {"source": "mstx", "count": STEPS}
    leak = summary["sites"][0]
    assert (leak["live_blocks"], leak["live_bytes"]) == (STEPS, STEPS * BYTES_KEPT_EACH_STEP)
    assert "record_loss" in [frame["function"] for frame in leak["native"]]


@pytest.mark.host_only
def test_each_kind_of_record_means_what_it_would_if_written_today(unprivileged_lab):
    lab = unprivileged_lab
    assert lab.start(build.BUILD / "harness/captures").wait() == 0
    stored = sorted(CAPTURES.glob("kinds-*/*.mslk"))
    assert stored

    for path in stored:
        today = lab.path / path.name
        for command in (("report", "--json"), ("export", "--format", "jsonl", "-o", "-")):
            assert lab.output(*command, path) == lab.output(*command, today)


@pytest.mark.host_only
def test_the_demo_falls_back_on_one_and_says_why(lab):
    shutil.copytree(CAPTURES, lab.path / "tests/captures")
    (lab.path / "workloads").symlink_to(build.WORKLOADS)
    no_uprobes = after_mount("-t", "tmpfs", "tmpfs", "/sys/bus/event_source/devices")
    script = build.TESTS.parent / "scripts/demo.sh"
    demo = lab.start(*no_uprobes, script, lab.public_program.parent)

    assert demo.wait() == 0
    assert "CONFIG_UPROBE_EVENTS" in demo.stderr.whole()
    assert re.search(r"BUNDLED CAPTURE.*record_loss train\.c:\d+", demo.stdout.whole(), re.S)
