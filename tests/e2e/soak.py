"""Workers come and go, and the tracer's memory, descriptors and disk must stay level.

`make soak SOAK_MINUTES=20` runs it.
"""

import json
import os
import shutil
import statistics
import sys
import time
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from harness.job import Job
from harness.lab import Lab
from harness.results import Results, functions

BUDGET = 1 << 20
LEAK, STEPS_PER_LEAK = 3072, 25
ROUND_SECONDS = 0.1
ROUNDS_PER_COPY = 20
# A level figure may be this much higher in the last quarter of the run than in the second.
SLACK = {"rss": 2 << 20, "descriptors": 8, "disk": BUDGET // 4}


def measure(tracer):
    process = Path(f"/proc/{tracer.child.pid}")
    disk = 0
    for path in tracer.folder.iterdir():
        with suppress(FileNotFoundError):
            disk += path.stat().st_size
    return {
        "rss": int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"),
        "descriptors": len(os.listdir(process / "fd")),
        "disk": disk,
    }


def replace_libraries(folder, fresh):
    """New files at the old paths, as each new container has."""
    for path in fresh.parent.rglob("*.so*"):
        if not path.is_symlink():
            path.replace(folder.parent / path.relative_to(fresh.parent))
    shutil.rmtree(fresh.parent)


def work(lab, tracer, job, seconds):
    samples, steps, end = [], 0, time.monotonic() + seconds
    while time.monotonic() < end:
        steps += 1
        job.do("start-range step start", "churn 500 4096")
        if steps % STEPS_PER_LEAK == 0:
            job.do(f"keep {LEAK}")
        job.do("end-range")
        job.run_worker("fork-worker 512")
        job.run_worker("exec-worker keep 1024")
        if steps % ROUNDS_PER_COPY == 0:
            replace_libraries(lab.libraries, lab.install())
        samples.append(measure(tracer))
        time.sleep(ROUND_SECONDS)
    return samples, steps


def judge_levels(samples):
    size, faults = len(samples) // 4, []
    print(f"{'median by quarter':18}" + "".join(f"{n:>12}" for n in (1, 2, 3, 4, "most")))
    for name, slack in SLACK.items():
        values = [sample[name] for sample in samples]
        medians = [
            statistics.median_low(islice(values, i * size, (i + 1) * size)) for i in range(4)
        ]
        print(f"{name:18}" + "".join(f"{value:>12,}" for value in (*medians, max(values))))
        if medians[3] > medians[1] + slack:
            faults.append(f"{name} grew from {medians[1]:,} to {medians[3]:,}")
    if max(sample["disk"] for sample in samples) > BUDGET:
        faults.append("the captures passed --max-disk")
    return faults


def check_last_segment(lab, results, job, steps):
    segment = (results.latest / "capture.mslk").resolve()
    child = lab.run_program("report", "--json", segment)
    last = Results(results.folder, child)
    last.summary = json.loads(child.stdout.whole())
    assert last.summary["dropped"], "the run was too short to roll"
    last.assert_books_equal(job.counts)
    leak = last.site_holding(steps // STEPS_PER_LEAK * LEAK, job.pid)
    assert leak["verdict"] == "leak" and "keep_directly" in functions(leak), leak
    assert last.summary["lost"]["events"] == 0
    print(
        f"{steps:,} steps and {2 * steps:,} workers. {segment.name} "
        f"alone has the job's own books, and its leak at {leak['bytes_per_step']} bytes a step "
        f"(truly {LEAK / STEPS_PER_LEAK})."
    )


def main(minutes):
    with closing(Lab()) as lab:
        job = Job(lab.start(lab.workload("job"), libraries=lab.libraries))
        tracer = lab.attach(job, flags=("--max-disk", str(BUDGET)))
        job.do("init", "device 0", f"hold 100 {1 << 20}")
        samples, steps = work(lab, tracer, job, minutes * 60)
        faults = judge_levels(samples)
        check_last_segment(lab, tracer.stop(), job, steps)
    return "; ".join(faults) or None


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1])))
