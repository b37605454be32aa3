"""One recording."""

import json
import signal

from .child import poll
from .job import Job
from .results import Results


class Tracer:
    def __init__(self, lab, child, folder):
        self.child = child
        self.folder = folder
        self._lab = lab

    def until_tracing(self):
        self.child.stderr.expect(r"Tracing")
        return self

    def launched_job(self):
        return Job(self.child)

    def until_captured(self, condition, nudge=lambda: None):
        """Wait until the summary of the capture so far meets `condition`."""

        def check():
            assert self.child.is_running(), self.child.stderr.text
            nudge()
            report = self._lab.run_program("report", "--json", self.folder)
            return report.wait() == 0 and condition(json.loads(report.stdout.whole()))

        poll(check, "the capture to catch up")

    def catch_up(self):
        """Wait until it knows of all that has happened. That sets a marker."""
        self.child.signal(signal.SIGUSR1)
        self.child.stderr.expect("Set marker")

    def until_written(self):
        """Wait for the files, which a tracer that has detached writes before it exits."""
        poll(
            lambda: (self.folder / "latest/summary.json").exists() or not self.child.is_running(),
            "the summary",
        )

    def finish(self, status=0):
        """Wait for the tracer to exit by itself."""
        assert self.child.wait() == status, self.child.stderr.text
        return Results(self.folder, self.child)

    def stop(self, number=signal.SIGINT):
        self.child.signal(number)
        return self.finish()
