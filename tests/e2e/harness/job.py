"""The conversation with a steerable workload: see tests/workloads/job."""

import json


class Job:
    """`child` is the workload, or the tracer that launched it and shares its streams."""

    def __init__(self, child):
        self.child = child
        self.counts = self.read_reply()
        self.pid = self.counts["pid"]

    def read_reply(self):
        return json.loads(self.child.stdout.expect(r'\{"pid".*\n'))

    def do(self, *commands):
        """Return the last command's result. `counts` is then up to date."""
        for command in commands:
            self.child.type(command + "\n")
            self.counts = self.read_reply()
        return self.counts.get("result")

    def run_worker(self, command):
        """Return the counts of the worker that the command starts."""
        self.do(command)
        worker, self.counts = self.counts, self.read_reply()
        return worker

    def exit(self, status=0):
        self.child.type(f"exit {status}\n")
