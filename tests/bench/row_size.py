"""Bytes per event on the PyTorch job, once its stacks are known

Each figure is what a long recording has over a short one, which has met the same stacks.
"""

import subprocess
from statistics import median

from figures import print_table, print_target, require, spread
from jobs import TorchJob
from tracers import Msleaks, new_folder

ROUNDS = 3
SHORT_STEPS, LONG_STEPS = 5, 35
TARGET_BYTES = 8


def record_with_ours(build, scratch, job, steps):
    """Return the bytes and the events of the capture, and of its CSV."""
    with Msleaks(build, scratch, [job]) as tracer:
        job.run(steps)
    require(not any(tracer.summary()["lost"].values()), "events or stacks were lost")
    capture, events = tracer.results / "capture.mslk", tracer.kept().events
    folder = new_folder(scratch)
    export = build / "msleaks-bpf", "export", capture, "--format", "csv", "-o", folder
    subprocess.run(export, check=True, capture_output=True)
    (csv,) = folder.glob("dump/*.csv")
    return (capture.stat().st_size, events), (csv.stat().st_size, events)


def record_with_memray(scratch, job, steps):
    path = new_folder(scratch) / "memray.bin"
    job.ask(f"memray {path}")
    job.run(steps)
    events = job.ask("stop_memray")
    return path.stat().st_size, events


def measure(build, scratch, rounds):
    names = ("The capture", "Its CSV, without stacks", "memray's file, of every malloc and free")
    added = {name: [] for name in names}
    with TorchJob() as job, TorchJob() as memray_job:
        for _ in range(rounds):
            short, long = (
                (
                    *record_with_ours(build, scratch, job, steps),
                    record_with_memray(scratch, memray_job, steps),
                )
                for steps in (SHORT_STEPS, LONG_STEPS)
            )
            for name, less, more in zip(names, short, long):
                added[name].append((more[0] - less[0], more[1] - less[1]))
        steps = LONG_STEPS - SHORT_STEPS
        expected = steps * sum(job.ask("count"))

    ours, _, memray = names
    require(all(events == expected for _, events in added[ours]), "msleaks-bpf missed calls")
    require(all(events >= expected for _, events in added[memray]), "memray missed calls")
    per_event = {name: [size / events for size, events in added[name]] for name in names}
    per_step = {name: [size / steps / 1000 for size, _ in added[name]] for name in names}
    print_table(
        ("", "bytes per event", "KB per step"),
        *((name, spread(per_event[name]), spread(per_step[name], 1)) for name in names),
    )
    print_target(f"at most {TARGET_BYTES} bytes an event", median(per_event[ours]) <= TARGET_BYTES)
