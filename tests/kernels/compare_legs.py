"""Check the recordings that the legs left: equal counts, and the same results when read here.

Usage: compare_legs.py PROGRAM LEG_FOLDER...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

FIGURES = ("device", "layer", "allocations", "frees", "live_blocks", "live_bytes", "peak_bytes")


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def read_here(program, capture):
    """What this machine makes of a capture, by the names that the leg gave its own results."""
    results = {
        "summary.json": output_of(program, "report", "--json", capture),
        "report.txt": output_of(program, "report", capture),
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = output_of(program, "export", capture, "--format", "csv,trace", "-o", folder)
        for path in map(Path, paths.decode().splitlines()):
            results[path.stem.rpartition("_")[0] + path.suffix] = path.read_bytes()
    return results


def counts(leg):
    summary = json.loads((leg / "summary.json").read_bytes())
    return summary["steps"], [[book[figure] for figure in FIGURES] for book in summary["books"]]


def main():
    program, *legs = map(Path, sys.argv[1:])
    for leg in legs:
        for name, contents in read_here(program, leg / "capture.mslk").items():
            if contents != (leg / name).read_bytes():
                sys.exit(f"{leg.name}: {name} differs when the capture is read on this machine")
        if counts(leg) != counts(legs[0]):
            sys.exit(f"{leg.name} counted {counts(leg)}, but {legs[0].name} {counts(legs[0])}")
    print(f"{len(legs)} legs: equal counts, and each capture gives the same files on this machine")


if __name__ == "__main__":
    main()
