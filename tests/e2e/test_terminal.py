"""Colour, the status line and the progress bar are for terminals only."""

import re
import time

import pytest

from harness import build
from harness.child import poll
from harness.terminal import COLOUR, CTRL_C, Terminal


def test_a_terminal_gets_a_status_line_and_colour(lab):
    job = lab.job()
    tracer = lab.attach(job, terminal=Terminal())
    job.do("hold 3 4064")
    tracer.child.stderr.expect(r"\r[^\r\n]*\d")
    tracer.child.type(CTRL_C)
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    assert re.search(COLOUR, tracer.child.stdout.whole())

    plain = lab.run_program(
        "report", results.folder, terminal=Terminal(), environment={"NO_COLOR": "1"}
    )
    assert "hold_blocks" in plain.stdout.whole()
    assert not re.search(COLOUR, plain.stdout.whole())


def test_a_pipe_gets_neither(lab):
    job = lab.job()
    tracer = lab.attach(job)
    job.do("hold 3 4064")
    # A status line would have been drawn by the time that the capture is flushed.
    tracer.until_captured(lambda summary: summary["books"])
    tracer.stop()

    assert "hold_blocks" in tracer.child.stdout.whole()
    assert not re.search(r"[\x1b\r]", tracer.child.stdout.whole() + tracer.child.stderr.whole())


@pytest.mark.host_only
def test_a_long_export_shows_its_progress(lab):
    tracer, job = lab.launch(flags=["--format", "none"])
    job.do("churn 300000 1000")
    job.exit()
    recorded, exported = tracer.finish().folder, lab.path / "exported"
    export = lab.start(
        build.PROGRAM, "export", recorded, "--format=csv,trace", "-o", exported, terminal=Terminal()
    )
    poll((exported / "dump").exists, "the export to begin")
    with export.paused():
        time.sleep(1)  # makes it long on any machine

    assert export.wait() == 0
    assert re.search(r"\r[^\r\n]*\d%", export.stderr.whole())
