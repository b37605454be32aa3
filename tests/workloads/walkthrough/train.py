"""The job of docs/walkthrough.md. It runs out of memory."""

import torch
import torch_npu  # noqa: F401

layers = [torch.randn(4096, 4096, device="npu") for _ in range(4)]
confidence = []


def forward(hidden):
    for weights in layers:
        hidden = (hidden @ weights).relu()
    return hidden


def log_metrics(logits):
    scores = logits.softmax(dim=1)
    confidence.append(scores)


for step in range(100):
    batch = torch.randn(1024, 4096, device="npu")
    log_metrics(forward(batch))
print("finished", len(confidence), "steps")
