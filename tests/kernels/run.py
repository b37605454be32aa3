#!/usr/bin/env python3
"""Run a command as root inside emulated kernels, with the checkout as working directory.

{arch} in COMMAND and in shared paths becomes x86_64 or aarch64. Of the checkout, the guest sees
only what is shared. The command's environment has MSLEAKS_LEG=NAME and CI=true.
"""

import argparse
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Optional

import host
from guest import Guest
from initramfs import Job
from legs import LEGS

CHECKOUT = Path(__file__).resolve().parents[2]
DEFAULT_LOGS = Path("build/kernel-logs")

EPILOG = f"""\
Each leg's output is saved as LEG.log in the --collect directory, or else in {DEFAULT_LOGS}.
Exit status: 0 if every leg passed, 1 if any failed, 2 if they could not be run.

environment:
  MSLEAKS_CACHE          where downloads are kept (default: $XDG_CACHE_HOME/msleaks-bpf);
                         delete an entry to pick up a newer point release
  MSLEAKS_DEBIAN_MIRROR  the Debian archive to use (default: the one apt uses)
"""


class Outcome(NamedTuple):
    guest: Guest
    failure: Optional[str]
    seconds: float
    log: Path

    def __str__(self):
        result = "FAIL" if self.failure else "pass"
        line = f"{self.guest.leg.name:20} {self.guest.kernel.release:28} {result}"
        return f"{line} {self.seconds:6.1f} s  {self.failure or ''}".rstrip()


def parse_arguments():
    parser = argparse.ArgumentParser(
        usage="%(prog)s [OPTION]... -- COMMAND...",
        description=__doc__,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--leg", action="append", choices=LEGS, metavar="NAME", help="repeatable; default: all")
    add("--list", action="store_true", help="print the legs' names and exit")
    add("--jobs", type=int, default=1, metavar="N", help="legs to run at once (default: 1)")
    add("--timeout", type=float, default=3600, metavar="S", help="for each leg (default: 3600)")
    add("--share", action="append", default=[], metavar="PATH", help="copy PATH into the guest")
    add("--collect", type=Path, metavar="DIR", help="replace DIR/LEG with the guest's /results")
    add("command", nargs="*", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not (arguments.command or arguments.list):
        parser.error("no command given")
    if not (arguments.jobs > 0 and arguments.timeout > 0):
        parser.error("--jobs and --timeout must be positive")
    return arguments


def make_job(leg, arguments):
    def expand(words):
        return [word.replace("{arch}", leg.arch.machine) for word in words]

    shares = [Path(os.path.normpath(CHECKOUT / share)) for share in expand(arguments.share)]
    for share in shares:
        if not os.path.lexists(share):
            raise host.SetupError(f"cannot share {share}: it does not exist")
    return Job(expand(arguments.command), CHECKOUT, shares, arguments.collect is not None)


def run_guests(guests, arguments):
    output = arguments.collect or CHECKOUT / DEFAULT_LOGS
    output.mkdir(parents=True, exist_ok=True)
    streamed = len(guests) == 1
    cancelled = threading.Event()

    def run_one(guest):
        name = guest.leg.name
        log = output / f"{name}.log"
        start = time.monotonic()
        with open(log, "wb") as stream:
            sinks = [stream, sys.stdout.buffer] if streamed else [stream]
            failure = guest.run(sinks, output / name, arguments.timeout, cancelled)
        if not streamed:
            host.note(f"{name}: {failure or 'passed'}")
        return Outcome(guest, failure, time.monotonic() - start, log)

    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        return list(pool.map(run_one, guests))
    finally:
        cancelled.set()  # after an interrupt or an error, leave no machine running
        pool.shutdown(cancel_futures=True)


def report(outcomes):
    for outcome in outcomes:
        if outcome.failure and len(outcomes) > 1:
            print(f"==== {outcome.guest.leg.name}: {outcome.failure} ({outcome.log})", flush=True)
            sys.stdout.buffer.write(outcome.log.read_bytes())
    for outcome in outcomes:
        print(outcome)


def main():
    arguments = parse_arguments()
    if arguments.list:
        print("\n".join(LEGS))
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    legs = [LEGS[name] for name in arguments.leg or LEGS]
    try:
        jobs = {leg: make_job(leg, arguments) for leg in legs}
        outcomes = run_guests([Guest(leg, job) for leg, job in jobs.items()], arguments)
    except (host.SetupError, OSError) as error:
        host.note(f"run.py: {error}")
        return 2
    except KeyboardInterrupt:
        host.note("run.py: interrupted")
        return 130
    report(outcomes)
    return int(any(outcome.failure for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
