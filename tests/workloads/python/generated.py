"""Code objects that die at once, so that the next one gets the same address."""

import json
import os

import device
from conversation import reply

ROUNDS = 100
FOLDER = "/var/cache/compiler/generated/kernels"


def _run(name="kernel", file="kernel.py", lines_before=0, lines_inside=0):
    """Return the address of the function's code."""
    source = "\n" * lines_before + f"def {name}():\n" + "\n" * lines_inside + "    allocate(size)"
    namespace = {"allocate": device.allocate, "size": device.new_size()}
    exec(compile(source, file, "exec"), namespace)
    function = namespace.pop(name)
    function()
    return id(function.__code__)


def _repeat(vary):
    # Notes wait as text: as objects they would take the memory that the code has left.
    notes = bytearray()
    for n in range(ROUNDS):
        address = _run(**vary(n))
        notes += json.dumps(dict(*device.take_notes(), code_address=address)).encode() + b"\n"
    device.noted.update(enumerate(map(json.loads, notes.splitlines())))


def only_the_name_differs():
    _repeat(lambda n: {"name": f"fused_multiply_add_{n:03}_backward_kernel"})


def only_the_file_differs():
    _repeat(lambda n: {"file": f"{FOLDER}/{n:03}/a_long_name_that_all_of_them_share.py"})


def only_the_first_line_differs():
    _repeat(lambda n: {"lines_before": n})


def only_the_line_table_differs():
    _repeat(lambda n: {"lines_inside": n})


def exec_then_exit():
    _run("last_words", "last.py", lines_before=6)
    reply(device.take_notes())
    os._exit(0)
