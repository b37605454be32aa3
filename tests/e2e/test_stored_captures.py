"""A capture of every format version opens. Each is of tests/workloads/train.c, made on arm64."""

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

    expected = {f"format-{number}.mslk" for number in range(1, newest + 1)}
    assert {path.name for path in CAPTURES.iterdir()} == expected


@pytest.mark.parametrize("path", sorted(CAPTURES.iterdir()), ids=lambda path: path.name)
def test_it_opens_whole(unprivileged_lab, path):
    summary = json.loads(unprivileged_lab.run_program("report", "--json", path).stdout.whole())

    assert summary["complete"] is True
    assert summary["steps"] == {"source": "mstx", "count": STEPS}
    leak = summary["sites"][0]
    assert (leak["live_blocks"], leak["live_bytes"]) == (STEPS, STEPS * BYTES_KEPT_EACH_STEP)
    assert "record_loss" in [frame["function"] for frame in leak["native"]]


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
