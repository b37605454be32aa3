#!/usr/bin/env python3
"""A small torch_npu job with one known leak, which prints the pool's own figures as it ends.

docs/first-npu.md compares a recording of it with them.
"""

import argparse
import json
import time

import torch
import torch_npu

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=20)
parser.add_argument("--pause", type=float, default=0.1, help="seconds to rest after each step")
parser.add_argument("--oom", action="store_true", help="then ask for 1 TiB, and catch the error")
options = parser.parse_args()

weights = torch.randn(1024, 1024, device="npu")
kept = []


def train_step():
    batch = torch.randn(256, 1024, device="npu")
    (batch @ weights).relu()
    kept.append(torch.empty(1000, 128, device="npu"))  # the leak


print("ready", flush=True)
time.sleep(1)  # The probes on torch_npu's mstx can be placed only after its import.
for _ in range(options.steps):
    step = torch_npu.npu.mstx.range_start("step start", None)
    train_step()
    torch.npu.synchronize()
    torch_npu.npu.mstx.range_end(step)
    time.sleep(options.pause)

if options.oom:
    try:
        torch.empty(1 << 38, device="npu")
    except RuntimeError as error:
        print("caught:", str(error).partition(".")[0])

stats = torch.npu.memory_stats()
figures = {
    "allocations": stats["allocation.all.allocated"],
    "peak_bytes": stats["allocated_bytes.all.peak"],
    "peak_reserved_bytes": stats["reserved_bytes.all.peak"],
}
print(json.dumps(figures, separators=(",", ":")))
