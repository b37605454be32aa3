"""PyTorch loops of several shapes. One process serves many recordings, since its import is slow.

train KIND STEPS   trains with the optimizers of that kind
marked STEPS       makes two optimizer steps in each mstx step
labelled STEPS     trains under record_function; the result is each label's measured times
nested             enters 60 nested modules from two lines; the result is the two stacks
"""

import ctypes
import sys
import time

import torch

import conversation
import oracle

MODULES = 60
LEAF_BYTES = 123456

model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 1))
mstx = ctypes.CDLL("libms_tools_ext.so")
kept = []


class Subclassed(torch.optim.SGD):
    def step(self):
        return super().step()


class Wrapped(torch.optim.Optimizer):
    """Like Lookahead or a sharded optimizer: its step calls another's."""

    def __init__(self, inner):
        super().__init__(model.parameters(), {})
        self.inner = inner

    def step(self):
        return self.inner.step()


def sgd(module):
    return torch.optim.SGD(module.parameters(), lr=0.01)


OPTIMIZERS = {
    "plain": [sgd(model)],
    "subclassed": [Subclassed(model.parameters(), lr=0.01)],
    "wrapped": [Wrapped(sgd(model))],
    "two": [sgd(model[0]), torch.optim.Adam(model[1].parameters())],
    "two-of-a-class": [sgd(model[0]), sgd(model[1])],
}


def train(kind, steps):
    for _ in range(steps):
        model.zero_grad()
        model(torch.ones(4, 8)).sum().backward()
        for optimizer in OPTIMIZERS[kind]:
            optimizer.step()


def marked(steps):
    for _ in range(steps):
        mstx.mstxRangeStartA(b"step start", None)
        train("plain", 2)
        mstx.mstxRangeEnd(ctypes.c_uint64(0))


def labelled(steps):
    spans = []

    def measure(label, work):
        outside = time.monotonic_ns()
        with torch.profiler.record_function(label):
            inside = time.monotonic_ns()
            work()
            inside = time.monotonic_ns() - inside
        spans.append({"label": label, "least": inside, "most": time.monotonic_ns() - outside})

    def iteration():
        measure("load", lambda: time.sleep(0.01))
        measure("a label too long to lie inside a std::string", lambda: train("plain", 1))

    for _ in range(steps):
        measure("iteration", iteration)
    return spans


class Leaf(torch.nn.Module):
    def forward(self):
        return torch.empty(LEAF_BYTES, dtype=torch.uint8), oracle.stack_from(sys._getframe())


class Block(torch.nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.inner = Block(depth - 1) if depth > 2 else Leaf()

    def forward(self):
        return self.inner()


def nested():
    network = Block(MODULES)
    for _ in range(3):
        kept.append(network())
        kept.append(network())
    return {"bytes": 3 * LEAF_BYTES, "stacks": [stack for _, stack in kept[-2:]]}


if __name__ == "__main__":
    torch.set_num_threads(1)
    conversation.serve({"train": train, "marked": marked, "labelled": labelled, "nested": nested})
