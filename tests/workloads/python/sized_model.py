"""Trains a model whose tensors all grow with the width that it is given."""

import sys

import torch

torch.set_num_threads(1)
width = int(sys.argv[1])
model = torch.nn.Sequential(torch.nn.Linear(64, width), torch.nn.ReLU(), torch.nn.Linear(width, 8))
weights = list(model.parameters())
for _ in range(4):
    model(torch.randn(32, 64)).sum().backward()
    with torch.no_grad():
        for weight in weights:
            weight -= 0.01 * weight.grad
            weight.grad = None
