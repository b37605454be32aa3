"""Measure how long a new library or a new process goes without probes.

Each delay is a gap in the capture: from the kernel's time for the mapping or the fork until the
last probe of that file is live.
"""

import argparse
import contextlib
import io
import shutil
import statistics
import time

from harness.lab import Lab

TARGET_MS = 100
PAUSE_SECONDS = 0.3  # between workers, so that each delay is its own
LAUNCHER = 'echo ready; while read -r dir && [ "$dir" ]; do LD_LIBRARY_PATH="$dir" "$1"; done'


def gaps_ms(results, library):
    gaps = [gap for gap in results.summary["gaps"] if library in gap["module"]]
    return [(gap["to_ns"] - gap["from_ns"]) / 1e6 for gap in gaps]


def fresh_copies(lab, workers):
    """Each worker has a toolkit that the tracer has never seen."""
    tracer = lab.tracer("--", "sh", "-c", LAUNCHER, "sh", lab.workload("job"))
    tracer.child.stdout.expect("ready")
    for _ in range(workers):
        libraries = lab.install()
        tracer.child.type(f"{libraries}\n")
        job = tracer.launched_job()
        job.do("hold 1 4096")
        time.sleep(PAUSE_SECONDS)
        job.exit()
        time.sleep(PAUSE_SECONDS)
        shutil.rmtree(libraries.parent)
    tracer.child.type("\n")
    return gaps_ms(tracer.finish(), "libascend_hal.so")


def forks(lab, workers):
    """The heap's probes are bound to each process."""
    script = f"for n in $(seq {workers}); do sleep {PAUSE_SECONDS}; done"
    return gaps_ms(lab.tracer("--host-heap", "--", "sh", "-c", script).finish(), "libc.so")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=30, help="default: %(default)s")
    workers = parser.parse_args().workers

    print(f"{'':34}{'Gaps':>6}{'Median':>10}{'Longest':>10}{f'Over {TARGET_MS} ms':>13}")
    for name, measure in (
        ("A new copy of the HAL", fresh_copies),
        ("libc in a new process", forks),
    ):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.closing(Lab()) as lab:
            delays = measure(lab, workers)
        late = sum(delay > TARGET_MS for delay in delays)
        median, longest = statistics.median(delays), max(delays)
        print(f"{name:34}{len(delays):>6}{median:>7.1f} ms{longest:>7.1f} ms{late:>13}")


if __name__ == "__main__":
    main()
