"""The program's interface as it is now, and the lists in tests/interface of what was released.

A list has one item on each line. After " : " come the JSON types that the item has had.
"""

import json
import os
import re
from collections import defaultdict

from . import build
from .child import output_of

LISTS = build.TESTS / "interface"
HEADER = build.TESTS.parent / "include/msleaks/activity.h"
JSON_TYPES = {bool: "bool", int: "number", float: "number", str: "text", list: "list", dict: "map"}


def read_list(name):
    lines = (line.partition(" : ") for line in (LISTS / name).read_text().splitlines())
    return {item: set(types.split()) for item, _, types in lines}


def assert_keeps(name, present):
    """`present` is a set of items, or has each one's types. MSLEAKS_PIN=1 adds the new ones."""
    if not isinstance(present, dict):
        present = {item: set() for item in present}
    released = read_list(name)
    assert sorted(released.keys() - present.keys()) == [], f"these are gone, and {name} has them"
    changed = [item for item, types in released.items() if types and present[item] - types]
    assert changed == [], f"these have another type than in {name}"
    if os.environ.get("MSLEAKS_PIN"):
        items = {item: types | released.get(item, set()) for item, types in present.items()}
        lines = (f"{item} : {' '.join(sorted(types))}" for item, types in items.items())
        (LISTS / name).write_text("".join(line.rstrip(" :") + "\n" for line in sorted(lines)))


class Fields(defaultdict):
    """The types, other than null, that were seen at each path of some documents."""

    def __init__(self):
        super().__init__(set)

    def add(self, path, value):
        self[path].update([] if value is None else [JSON_TYPES[type(value)]])
        for key, member in value.items() if isinstance(value, dict) else ():
            self.add(f"{path}.{key}", member)
        # Which sentences a run has to say is no part of the interface.
        is_prose = path.endswith((".notes", ".notices"))
        for element in value if isinstance(value, list) and not is_prose else ():
            self.add(f"{path}[]", element)


def _declarations():
    tree = output_of("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", "-xc", HEADER)
    return [node for node in json.loads(tree)["inner"] if node.get("name", "")[:8] == "msleaks_"]


def header_items(scratch):
    """Each constant, member and prototype, with the compiler's own word on values and places."""
    items = set()
    macros = re.findall(r"^#define (MSLEAKS_\w+) \S", HEADER.read_text(), re.M)
    numbers = {f"constant {name} =": name for name in macros if "VERSION" not in name}
    numbers["size msleaks_record ="] = "sizeof(struct msleaks_record)"
    for node in _declarations():
        name = node["name"]
        if node["kind"] in ("FunctionDecl", "TypedefDecl"):
            items.add(f"type {name} = {node['type']['qualType']}")
        for part in node.get("inner", ()):
            if part["kind"] == "EnumConstantDecl":
                numbers[f"constant {part['name']} ="] = part["name"]
            elif part["kind"] == "FieldDecl" and not part["name"].startswith("reserved"):
                item = f"member {name}.{part['name']} = {part['type']['qualType']} at"
                numbers[item] = f"offsetof(struct {name}, {part['name']})"

    prints = "".join(f'printf("{key} %ld\\n", (long){value});' for key, value in numbers.items())
    source = f'#include "{HEADER}"\n#include <stdio.h>\nint main(void) {{ {prints} }}'
    # A later member could land in padding, where a struct's size would not tell of it.
    output_of("cc", "-Werror=padded", "-xc", "-o", scratch / "layout", "-", input=source)
    return items | set(output_of(scratch / "layout").splitlines())


def library_items(library):
    symbols = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    soname = re.search(r"soname: \[(.*)\]", output_of("readelf", "--dynamic", library)).group(1)
    return {f"soname {soname}", *(f"symbol {name.replace('@@', '@')}" for name in symbols)}
