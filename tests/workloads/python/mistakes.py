"""Ordinary PyTorch jobs with ordinary mistakes, and the correction of each.

PyTorch is slow to import, so several jobs run in forked children: it prints their pids, and starts
them after a line of input. A comment marks the line whose allocation the mistake retains.
"""

import gc
import json
import os
import random
import sys
import time
from threading import Thread

import torch
from torch import nn

STEPS = 40
BATCH, FEATURES, WIDTH, CLASSES = 64, 32, 512, 10
KV_CACHE_SHAPE = (64, 256, 256)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(FEATURES, WIDTH)
        self.mix = nn.Linear(WIDTH, 64)
        self.head = nn.Linear(64, CLASSES)

    def forward(self, batch):
        hidden = torch.relu(self.embed(batch))  # retained: kept_loss, missing_no_grad
        hidden = torch.tanh(self.mix(hidden))
        return self.head(hidden)


def make_batch():
    return torch.randn(BATCH, FEATURES), torch.randint(CLASSES, (BATCH,))


def loss_of(model):
    inputs, targets = make_batch()
    return nn.functional.cross_entropy(model(inputs), targets)


def training(steps=STEPS):
    """Yields the step's number and the model, after each update."""
    model = Classifier()
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(steps):
        optimizer.zero_grad()
        loss_of(model).backward()
        optimizer.step()
        yield step, model


def kept_loss(corrected):
    """A running total of a loss that is only logged, so that no backward pass frees its graph."""
    total = 0
    for _, model in training():
        loss = loss_of(model)
        total += loss.item() if corrected else loss


def missing_no_grad(corrected):
    """Validation every fourth step, which keeps only the latest scores but chains their graphs."""
    average = torch.zeros(CLASSES)
    for step, model in training():
        if step % 4 == 3:
            with torch.set_grad_enabled(not corrected):
                average = 0.9 * average + 0.1 * model(make_batch()[0]).mean(0)


def unbounded_cache(corrected):
    masks = {}
    for _ in training():
        length = random.randrange(100, 10000)
        if length not in masks:
            masks[length] = torch.ones(length, 16)  # retained: unbounded_cache
        if corrected and len(masks) > 8:
            del masks[next(iter(masks))]


class Sample:
    def __init__(self, corrected):
        self.image = torch.zeros(3, 128, 128)  # retained: reference_cycle
        self.on_done = None if corrected else self.close

    def close(self):
        self.image = None


def reference_cycle(corrected):
    """As large trainers do, it collects garbage at fixed steps, so that all ranks pause at once."""
    gc.disable()
    for step, _ in training():
        Sample(corrected)
        if step % 12 == 11:
            gc.collect()  # frees: reference_cycle


def serve_one(model, cache, kind):
    tokens = torch.randn(random.randrange(4, 200), FEATURES)
    scores = model(tokens) if kind else model.embed(tokens)
    for position in range(random.randrange(0, 6)):
        cache[position, : len(tokens), :FEATURES] = tokens * 2
    return scores.clone()  # retained: serving


@torch.no_grad()
def serving(corrected):
    """One large cache, requests of varying length on a thread each, and no steps."""
    model = Classifier()
    cache = torch.empty(KV_CACHE_SHAPE)  # the cache
    answers = []

    @torch.no_grad()
    def handle():
        answers.append(serve_one(model, cache, random.random() < 0.7))
        if corrected:
            answers.clear()

    for _ in range(300):
        thread = Thread(target=handle)
        thread.start()
        thread.join()
        time.sleep(0.003)


def run(name):
    job, _, variant = name.partition(":")
    random.seed(1)
    globals()[job](variant == "corrected")


def fork_waiting(name):
    """Returns the child's pid, and the pipe that starts it."""
    start, release = os.pipe()
    pid = os.fork()
    if not pid:
        os.close(release)
        if os.read(start, 1):
            run(name)
        os._exit(0)
    return pid, release


def main(names):
    torch.set_num_threads(1)
    if len(names) == 1:
        return run(names[0])
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # its first use imports much more
    gc.freeze()
    children = {name: fork_waiting(name) for name in names}
    print(json.dumps({name: pid for name, (pid, _) in children.items()}), flush=True)
    input()
    for pid, release in children.values():
        os.write(release, b"!")
        assert os.waitpid(pid, 0)[1] == 0
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1:])
