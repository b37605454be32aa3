"""Measure what tracing costs, beside other tools and against the project's targets.

Figures are medians, with quartiles in brackets. Run it on an idle machine.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

import row_flat_out
import row_hal
import row_heap
import row_ranks
import row_report
import row_scaling
import row_size
import row_start_stop
import row_torch

# A row's module has its title as its docstring, ROUNDS, and measure(build, scratch, rounds).
ROWS = {
    "torch": row_torch,
    "hal": row_hal,
    "heap": row_heap,
    "flat-out": row_flat_out,
    "ranks": row_ranks,
    "size": row_size,
    "report": row_report,
    "scaling": row_scaling,
    "start-stop": row_start_stop,
}


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=positive, help="default: each row has its own")
    parser.add_argument(
        "--only", choices=ROWS, action="append", help="may be repeated; default: every row"
    )
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    if os.geteuid() != 0:
        raise SystemExit("The benchmark loads BPF programs: run it as root.")
    # The scratch folder is root's, so the tracer must not give its files to sudo's caller.
    os.environ.pop("SUDO_UID", None)
    sys.stdout.reconfigure(line_buffering=True)

    print(f"Linux {platform.release()} on {platform.machine()}, {os.cpu_count()} CPUs")
    print("Figures are medians, with quartiles in brackets.")
    for name in arguments.only or ROWS:
        row = ROWS[name]
        rounds, began = arguments.rounds or row.ROUNDS, time.monotonic()
        print(f"\n{name}: {row.__doc__.splitlines()[0]}. Rounds: {rounds}")
        with tempfile.TemporaryDirectory(prefix="msleaks-bench-") as scratch:
            row.measure(arguments.build.resolve(), Path(scratch), rounds)
        print(f"  This row took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
