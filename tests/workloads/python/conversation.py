"""Like the C job, a Python workload answers each command on stdin with a line of JSON."""

import json
import os
import sys


def reply(result):
    print(json.dumps({"pid": os.getpid(), "result": result}), flush=True)


def serve(commands):
    """`commands` maps names to functions. Arguments that are numbers are passed as such."""
    reply(None)
    for line in sys.stdin:
        name, *words = line.split()
        arguments = [int(word) if word.isdigit() else word for word in words]
        if name == "exit":
            sys.exit(*arguments)
        reply(commands[name](*arguments))
