#!/usr/bin/env python3
"""Fails if a file under user/ goes against the one-way flow of docs/architecture.md."""

import re
import sys
from pathlib import Path

USER = Path(__file__).resolve().parents[1] / "user"

# These know of live processes and their files, and may include each other.
PROBING = "arch calls probe python reach stack target"
ANALYSING = "base capture ledger analysis"
RESULTS = f"{ANALYSING} compare hotspots live"

# Folders, or single headers, that each folder may include besides its own.
MAY_INCLUDE = {
    "base": "",
    "capture": "base",
    **dict.fromkeys(PROBING.split(), f"base capture {PROBING}"),
    "record": f"base capture {PROBING} ledger/step_rule.h",
    "ledger": "base capture",
    "analysis": ANALYSING,
    "compare": f"{ANALYSING} import/file_kind.h",
    "hotspots": ANALYSING,
    "live": ANALYSING,
    "rolling": ANALYSING,
    "import": "base capture ledger rolling/join.h stack/demangle.h",
    "output": f"{RESULTS} activity/convert.h activity/stacks.h",
    "page": f"{RESULTS} output",
    "activity": f"{ANALYSING} {PROBING} record",
    "cli": f"{RESULTS} {PROBING} activity import output page record rolling",
}

# What only some folders or files may do. A forked child ends with _exit, which is not exit.
PRIVILEGES = [
    ("ends the program", r"(?<![\w.>])(exit|abort|errx?) *\(", "cli"),
    (
        "prints",
        r"(?<![\w.>])((v?printf|puts|putchar|perror) *\(|(stdout|stderr)\b)",
        "cli record/programs.c",  # libbpf's own log, if it is asked for
    ),
    ("uses libbpf", r"#include <(bpf/|\w+\.skel\.h)", "record"),
    ("builds JSON", r"\bcJSON_(Create|Add|Print)", "output page"),
]

COMMENT_OR_STRING = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S)


def is_among(name, choices):
    return bool({name, name.split("/")[0]} & set(choices.split()))


def breaches(name, text):
    folder = name.split("/")[0]
    if folder not in MAY_INCLUDE:
        yield "is in a new folder: say in scripts/check-layers.py what that may include"
        return
    for header in re.findall(r'^#include "(\w+/[^"]+)"', text, re.M):
        if not is_among(header, f"{folder} {MAY_INCLUDE[folder]}"):
            yield f"includes {header}, against the flow"
    code = COMMENT_OR_STRING.sub("", text)
    for deed, pattern, holders in PRIVILEGES:
        if re.search(pattern, code) and not is_among(name, holders):
            yield f"{deed}, which is for {' and '.join(holders.split())} alone"


if __name__ == "__main__":
    found = [
        f"user/{name} {breach}"
        for name in sorted(str(path.relative_to(USER)) for path in USER.glob("*/*.[ch]"))
        for breach in breaches(name, (USER / name).read_text())
    ]
    sys.exit("\n".join(found) or None)
