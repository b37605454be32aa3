#!/usr/bin/env python3
"""Usage: check.py OBJECT...

Holds BPF objects to the rules of Linux 4.19, and prints what each program takes of its limits.
"""

import sys

import rules_4_19 as rules
from bpf_object import read_maps, read_programs
from verifier import count_steps


def judge(path, known_steps):
    """Yields the name of each program and of each refused map, whether it passes, and a remark."""
    maps = read_maps(path)
    for definition in maps.values():
        try:
            rules.check_map(definition)
        except rules.Refused as reason:
            yield definition.name, False, reason
    for program in read_programs(path):
        try:
            rules.check_program(program, maps)
            key = (program.instructions, *maps.values())
            if key not in known_steps:
                known_steps[key] = count_steps(program.instructions, maps)
            size = len(program.instructions)
            yield program.name, True, f"{size:5} instructions {known_steps[key]:7} steps"
        except rules.Refused as reason:
            yield program.name, False, reason


def main(paths):
    known_steps, status = {}, 0
    for path in paths:
        print(path)
        for name, passes, remark in judge(path, known_steps):
            print(f"  {'ok' if passes else 'REFUSED':8}{name:24}{remark}", flush=True)
            status |= not passes
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
