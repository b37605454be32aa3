"""An ordinary training script with an ordinary bug. It reads the seed of each batch from stdin."""

import sys

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1000))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
outputs = []

for step in range(1, int(sys.argv[1]) + 1):
    torch.manual_seed(int(input()))
    batch = torch.randn(250, 32)
    optimizer.zero_grad()
    outputs.append(model(batch))
    loss = outputs[-1].square().mean()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.3f}", flush=True)
