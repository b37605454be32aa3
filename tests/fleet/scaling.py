"""Usage: scaling.py PROGRAM MAKE_CAPTURES [HOSTS...]

Prints how processor time and peak memory grow with the number of hosts, and fails if either grows
much faster than they do.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

STEPS, ODD_RANK, RUNS, SLACK = 80, 101, 2, 1.4


def cost(command, output):
    with open(output, "w") as out:
        child = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(program, generator, hosts):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        cost([generator, folder, str(hosts), str(STEPS), str(ODD_RANK), "leak"], output)
        commands = {
            "report": ["report", folder],
            "export": ["export", folder, "--format", "csv,trace", "-o", f"{folder}/out"],
            "compare": ["compare", folder, folder, "--format", "none"],
        }
        for name, words in commands.items():
            runs = [cost([program, *words], output) for _ in range(RUNS)]
            if name == "report" and f"rank {ODD_RANK} leaks" not in output.read_text():
                sys.exit(f"the report on {hosts} hosts does not name rank {ODD_RANK}")
            yield name, [min(figures) for figures in zip(*runs)]


def main(program, generator, *counts):
    counts = [int(count) for count in counts] or [16, 32, 64]
    costs = {hosts: dict(measure(program, generator, hosts)) for hosts in counts}
    linear = True
    print("command  hosts   time  memory")
    for name, (first_seconds, first_mib) in costs[counts[0]].items():
        for hosts in counts:
            seconds, mib = costs[hosts][name]
            ratios = seconds / first_seconds, mib / first_mib
            linear &= max(ratios) <= SLACK * hosts / counts[0]
            print(f"{name:8} {hosts:5} {ratios[0]:5.2f}x  {ratios[1]:5.2f}x", end="")
            print(f"  ({seconds:.2f} s, {mib:.0f} MiB)")
    sys.exit(0 if linear else "Something grows faster than the number of hosts.")


if __name__ == "__main__":
    main(*sys.argv[1:])
