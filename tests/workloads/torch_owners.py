"""Builds and trains a model on the CPU, and says how large its own tensors are.

train OPTIMIZER   builds a model and runs three steps, each over two batches
exit STATUS       exits at once, freeing nothing
"""

import json
import os
import sys

import torch
import torch._dynamo  # noqa: F401 (an optimizer's first step would import it, slowly)

WIDTH = 32
OPTIMIZERS = {
    "adamw": torch.optim.AdamW,
    "sgd": lambda parameters: torch.optim.SGD(parameters, lr=0.1, momentum=0.9),
    "foreach": lambda parameters: torch.optim.Adam(parameters, foreach=True),
}
kept = []


def size_of(tensors):
    return sum(tensor.untyped_storage().nbytes() for tensor in tensors)


def build_model():
    layer = torch.nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, batch_first=True)
    return torch.nn.Sequential(
        torch.nn.Embedding(100, WIDTH),
        torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False),
        torch.nn.Linear(WIDTH, 10),
    )


def train(name):
    model = build_model()
    optimizer = OPTIMIZERS[name](model.parameters())
    batch = torch.randint(100, (4, 16))
    for _ in range(3):
        optimizer.zero_grad()
        for _ in range(2):
            model(batch).square().mean().backward()
        optimizer.step()
    kept.append((model, optimizer, batch))
    return {
        "weights": size_of(model.parameters()),
        "gradients": size_of(parameter.grad for parameter in model.parameters()),
        "optimizer state": size_of(t for state in optimizer.state.values() for t in state.values()),
        "other": size_of([batch]),
    }


def reply(result):
    print(json.dumps({"pid": os.getpid(), "result": result}), flush=True)


def main():
    torch.set_num_threads(1)
    reply(None)
    for line in sys.stdin:
        command, argument = line.split()
        if command == "exit":
            os._exit(int(argument))
        reply(train(argument))


if __name__ == "__main__":
    main()
