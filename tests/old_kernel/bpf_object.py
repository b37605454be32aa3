"""The programs and maps of a BPF object file."""

import ctypes
import struct
from pathlib import Path
from typing import NamedTuple

SYMBOL_TABLE, RELOCATIONS, FUNCTION = 2, 9, 2


class Map(NamedTuple):
    name: str
    type: int
    key_size: int
    value_size: int
    flags: int


class Instruction(NamedTuple):
    code: int
    target: int
    source: int
    offset: int
    immediate: int
    symbol: str = ""  # what it is relocated to


class Program(NamedTuple):
    name: str
    section: str
    instructions: tuple


class Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    start: int
    size: int
    link: int
    applies_to: int


def read_maps(path):
    """As libbpf would create them, so those that it makes of global data are among them."""
    libbpf = ctypes.CDLL("libbpf.so.1")

    def call(name, result, *arguments):
        function = getattr(libbpf, name)
        function.restype = result
        return function(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))

    opened = call("bpf_object__open_file", ctypes.c_void_p, bytes(Path(path)), None)
    if not opened:
        raise OSError(f"libbpf cannot open {path}")
    maps, found = {}, None
    while found := call("bpf_object__next_map", ctypes.c_void_p, opened, found):
        name = call("bpf_map__name", ctypes.c_char_p, found).decode()
        fields = ("type", "key_size", "value_size", "map_flags")
        maps[name] = Map(name, *(call(f"bpf_map__{f}", ctypes.c_uint, found) for f in fields))
    call("bpf_object__close", None, opened)
    return maps


def read_programs(path):
    data = Path(path).read_bytes()
    (first,) = struct.unpack_from("<Q", data, 40)
    count, names = struct.unpack_from("<HH", data, 60)
    sections = [Section(*struct.unpack_from("<2I4Q2I", data, first + 64 * n)) for n in range(count)]

    def rows(section, layout):
        return list(struct.iter_unpack(layout, data[section.start : section.start + section.size]))

    def text(table, offset):
        start = sections[table].start + offset
        return data[start : data.index(b"\0", start)].decode()

    (table,) = (section for section in sections if section.type == SYMBOL_TABLE)
    symbols = rows(table, "<IBBHQQ")
    relocated = {
        (section.applies_to, place): text(table.link, symbols[symbol][0]) or "a section"
        for section in sections
        if section.type == RELOCATIONS and "debug" not in text(names, section.name)
        for place, _, symbol in rows(section, "<QII")
    }

    def instruction(index, place):
        code, registers, *rest = struct.unpack_from("<BBhi", data, sections[index].start + place)
        symbol = relocated.get((index, place), "")
        return Instruction(code, registers & 15, registers >> 4, *rest, symbol)

    return [
        Program(
            text(table.link, name),
            text(names, sections[index].name),
            tuple(instruction(index, place) for place in range(start, start + size, 8)),
        )
        for name, kind, _, index, start, size in symbols
        if kind & 15 == FUNCTION and text(names, sections[index].name) != ".text"
    ]
