"""For each line, "COUNT SIZE", calls the extension that leaks, and keeps as many bytes itself."""

import json
import os
import sys

import leaky

kept = []


def load_batch(size):
    leaky.checksum(size)
    kept.append(bytearray(size + 1000))


def main():
    print(json.dumps({"pid": os.getpid()}), flush=True)
    for line in sys.stdin:
        count, size = map(int, line.split())
        for _ in range(count):
            load_batch(size)
        print(json.dumps({"pid": os.getpid()}), flush=True)


main()
