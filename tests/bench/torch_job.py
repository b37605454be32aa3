"""Trains a small transformer on one thread: many small tensors, so a harsh case for a tracer.

Each line of stdin is a command, and is answered with one line of JSON.

train STEPS     runs steps; the nanoseconds that they took
count           runs a step under PyTorch's profiler; its allocations and frees
memray FILE     starts memray, with native stacks
stop_memray     ends it; the events in its file
"""

import json
import sys
import time

import torch

LAYERS, WIDTH, HEADS = 4, 128, 4
BATCH, SEQUENCE = 8, 32


class Job:
    def __init__(self):
        layer = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, batch_first=True)
        self.model = torch.nn.TransformerEncoder(layer, LAYERS)
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.tracker = self.memray_file = None

    def step(self):
        self.model(torch.randn(BATCH, SEQUENCE, WIDTH)).square().mean().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()

    def train(self, steps):
        start = time.monotonic_ns()
        for _ in range(int(steps)):
            self.step()
        return time.monotonic_ns() - start

    def count(self):
        activities = [torch.profiler.ProfilerActivity.CPU]
        with torch.profiler.profile(activities=activities, profile_memory=True) as profiler:
            self.step()
        events = profiler.profiler.kineto_results.events()
        changes = [event.nbytes() for event in events if event.name() == "[memory]"]
        return sum(change > 0 for change in changes), sum(change < 0 for change in changes)

    def memray(self, path):
        import memray

        self.memray_file = path
        self.tracker = memray.Tracker(path, native_traces=True)
        self.tracker.__enter__()

    def stop_memray(self):
        import memray

        self.tracker.__exit__(None, None, None)
        return memray.FileReader(self.memray_file).metadata.total_allocations


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    job = Job()
    job.train(2)  # the optimizer makes its state in the first step
    for line in sys.stdin:
        name, *arguments = line.strip().split(maxsplit=1)
        print(json.dumps(getattr(job, name)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
