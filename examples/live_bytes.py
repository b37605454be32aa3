#!/usr/bin/env python3
"""Reads events from stdin, and says at their end which lines still hold memory.

sudo msleaks-bpf -p PID --stream | examples/live_bytes.py
msleaks-bpf export CAPTURE --format jsonl -o - | examples/live_bytes.py
"""

import json
import signal
import sys
from collections import Counter

SIGNS = {"allocate": 1, "restore": 1, "release": -1, "release_missed": -1}


def place(frames):
    """The innermost line of Python, or else of the program outside its libraries."""
    python = [frame for frame in frames if frame["python"]]
    own = [frame for frame in frames if frame["file"] and ".so" not in (frame["module"] or "")]
    for frame in python + own + frames:
        return f"{frame['function']} ({frame['file']}:{frame['line']})"
    return "no stack"


def main():
    # Ctrl-C reaches the whole pipeline. Let the recorder end the stream.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    stacks, live, complete = {}, Counter(), False
    for event in map(json.loads, sys.stdin.buffer):
        if event["kind"] == "stack":
            stacks[event["id"]] = event["frames"]
        elif event["kind"] == "memory" and event["block"] and event["operation"] in SIGNS:
            live[event["layer"], event["origin"]] += SIGNS[event["operation"]] * event["bytes"]
        elif event["kind"] == "end":
            complete = event["complete"]

    for (layer, stack), size in (+live).most_common(10):
        print(size, layer, ascii(place(stacks.get(stack, []))))
    if not complete:
        sys.exit("Some events are missing, so these figures can be wrong.")


if __name__ == "__main__":
    main()
