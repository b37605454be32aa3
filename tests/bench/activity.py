"""Compare a job's speed under a fast consumer of libmsleaks and under a slow one.

One job and one consumer take both parts, in many short rounds in a random order.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

KIND_MEMORY = 1
BUFFER_BYTES, QUEUE_BYTES = 256, 1 << 20
DELAYS_US = {"fast": 0, "slow": 1000}  # in each buffer's callback


def converse(*command, libraries):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen(map(str, command), env={"LD_LIBRARY_PATH": libraries}, **pipes)


def ask(process, question):
    print(question, file=process.stdin)
    return json.loads(process.stdout.readline())


def tell(consumer, *commands):
    for command in commands:
        reply = ask(consumer, command)
        if reply["result"]:
            raise SystemExit(reply["message"])
    return reply


def measure(job, consumer, rounds, pairs):
    costs = {name: [] for name in DELAYS_US}
    dropped = dict.fromkeys(DELAYS_US, 0)
    for _ in range(rounds):
        for name in random.sample(list(DELAYS_US), len(DELAYS_US)):
            before = tell(consumer, f"delay {DELAYS_US[name]}")
            costs[name].append(ask(job, pairs) / pairs / 1000)
            after = tell(consumer, "delay 0", "flush")
            dropped[name] += after["dropped"] - before["dropped"]
    for name, values in costs.items():
        share = dropped[name] / (2 * pairs * rounds)
        print(f"{name}: {statistics.median(values):.2f} us per pair, {share:.1%} dropped")
    ratios = [slow / fast for slow, fast in zip(costs["slow"], costs["fast"])]
    low, median, high = statistics.quantiles(ratios, n=4)
    print(f"The job's time, slow over fast: {median:.2f} (quartiles {low:.2f} to {high:.2f})")
    print(
        f"Of {4 * pairs * rounds} calls: {after['delivered']} delivered,",
        f"{after['dropped']} dropped, {after['lost']} lost in the kernel",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--pairs", type=int, default=20000, help="default: %(default)s")
    arguments = parser.parse_args()
    build = arguments.build
    # A probe applies to everything that maps a file, so the job gets a copy.
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(build / "standin/hal/plain/libascend_hal.so", scratch)
        with converse(build / "bench/alloc_loop", libraries=scratch) as job:
            ask(job, 1)
            sizes = (BUFFER_BYTES, QUEUE_BYTES, 0)
            with converse(build / "bench/consumer", job.pid, *sizes, libraries=build) as consumer:
                consumer.stdout.readline()
                tell(consumer, "open", f"enable {KIND_MEMORY}", "start")
                measure(job, consumer, arguments.rounds, arguments.pairs)


if __name__ == "__main__":
    main()
