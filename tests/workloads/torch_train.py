"""Trains a small transformer on the CPU. Like the job, it answers each command with a line of JSON.

train STEPS     runs steps
profile STEPS   runs steps under PyTorch's profiler; the result is each change in allocated bytes
keep            keeps a tensor of an unusual size, which is the result
exit STATUS     exits at once, freeing nothing
"""

import gc
import json
import os
import sys

import torch

WIDTH = 128


class Training:
    def __init__(self):
        layer = torch.nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, batch_first=True)
        self.model = torch.nn.TransformerEncoder(layer, 2)
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.kept = []

    def train(self, steps):
        for _ in range(steps):
            self.optimizer.zero_grad()
            self.model(torch.randn(4, 16, WIDTH)).square().mean().backward()
            self.optimizer.step()

    def profile(self, steps):
        activities = [torch.profiler.ProfilerActivity.CPU]
        with torch.profiler.profile(activities=activities, profile_memory=True) as profiler:
            self.train(steps)
        events = [e for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
        return [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]

    def keep(self):
        self.kept.append(torch.empty(1234567, dtype=torch.uint8))
        return self.kept[-1].numel()

    def exit(self, status):
        os._exit(status)


def reply(result):
    print(json.dumps({"pid": os.getpid(), "result": result}), flush=True)


def main():
    gc.disable()  # a collection could free tensors after the profiler has stopped
    torch.set_num_threads(1)
    training = Training()
    reply(None)
    for line in sys.stdin:
        name, *numbers = line.split()
        reply(getattr(training, name)(*map(int, numbers)))


if __name__ == "__main__":
    main()
