"""The report on 10 million events

Our rate includes starting and writing the summary. memray's leaves both out: it is what a long
recording of the PyTorch job takes over a short one.
"""

import struct
from statistics import median

from captures import Training, cost_of
from figures import print_table, print_target, spread
from jobs import TorchJob, torch_prefix

ROUNDS = 7
EVENTS = 10_000_000
SHORT_STEPS, LONG_STEPS = 2, 200
TARGET_MILLIONS, TARGET_RATIO = 5, 5
FILE_HEADER, CHUNK_HEADER = struct.Struct("<8sI"), struct.Struct("<IIQ")
LOOPS = {
    "host tensors": {"on": "cpu"},
    "an NPU's pool": {"on": "npu"},
    "an NPU's pool, inferred steps": {"on": "npu", "marks": "none"},
}


def frames_of(capture):
    """Write a copy without the headers, which zstd would not know."""
    path = capture.with_suffix(".zst")
    with open(capture, "rb") as chunks, open(path, "wb") as frames:
        chunks.seek(FILE_HEADER.size)
        while header := chunks.read(CHUNK_HEADER.size):
            frames.write(chunks.read(CHUNK_HEADER.unpack(header)[0]))
    return path


def record(job, scratch, steps):
    path = scratch / f"memray-{steps}.bin"
    job.ask(f"memray {path}")
    job.run(steps)
    return path, job.ask("stop_memray")


def memray_rate(short, long):
    stats = torch_prefix() / "bin/python", "-m", "memray", "stats"
    less, more = (cost_of(*stats, path).seconds for path, _ in (short, long))
    return (long[1] - short[1]) / (more - less)


def measure(build, scratch, rounds):
    with TorchJob() as job:
        short, long = (record(job, scratch, steps) for steps in (SHORT_STEPS, LONG_STEPS))
    ours = {
        f"report, {name}": Training(build, scratch, EVENTS, **how) for name, how in LOOPS.items()
    }
    first = next(iter(ours.values()))
    frames = frames_of(first.path)
    rates = {name: [] for name in (*ours, "memray stats", "zstd -t, host tensors")}
    *_, memray, zstd = rates.values()
    for _ in range(rounds):
        for name, training in ours.items():
            rates[name].append(training.events / training.report().seconds)
        memray.append(memray_rate(short, long))
        zstd.append(first.events / cost_of(torch_prefix() / "bin/zstd", "-t", frames).seconds)

    millions = {name: [rate / 1e6 for rate in rates[name]] for name in rates}
    ratios = {name: [a / b for a, b in zip(rates[name], memray)] for name in rates}
    print_table(
        ("", "million events a second", "times memray's"),
        *((name, spread(millions[name]), spread(ratios[name], 1)) for name in rates),
    )
    slowest, least = (min(median(figures[name]) for name in ours) for figures in (millions, ratios))
    print_target(f"at least {TARGET_MILLIONS} million events a second", slowest >= TARGET_MILLIONS)
    print_target(f"at least {TARGET_RATIO} times memray's rate", least >= TARGET_RATIO)
