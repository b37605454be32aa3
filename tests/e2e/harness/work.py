"""The workloads of tests/workloads/launches, whose replies list what they did."""

import shutil

from . import build
from .job import Job


class Work:
    """A workload with its own copies of a toolkit and of the framework libraries named."""

    def __init__(self, lab, name, *frameworks, layout="9.2"):
        self._lab = lab
        self._name = name
        self.libraries = lab.install(layout)
        for path in frameworks:
            shutil.copy(build.STANDINS / path, self.libraries)
        self.notes = []

    def attach_after(self, *commands, flags=()):
        self.job = self._lab.job(self._name, self.libraries)
        self.job.do(*commands)
        self.tracer = self._lab.tracer("-p", self.job.pid, *flags).until_tracing()
        return self

    def launch(self, flags=()):
        program = self._lab.workload(self._name)
        self.tracer = self._lab.tracer(*flags, "--", program, libraries=self.libraries)
        self.job = Job(self.tracer.child)
        return self

    def do(self, *commands):
        """Return what these commands noted."""
        notes = [note for command in commands for note in self.job.do(command)]
        self.notes += notes
        return notes

    def noted(self, key):
        return [note for note in self.notes if key in note]

    def finish(self):
        self.job.child.type("exit\n")
        self.results = self.tracer.finish()
        return self
