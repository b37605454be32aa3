"""The registers and stack on one path, and when Linux 4.19 takes two such states to be alike.

Unlike later verifiers, it forgets what it knew of a number that goes through the stack, and it
tells states apart by every number that is read later, whether or not safety depends on it.
"""

from typing import NamedTuple, Optional

from bpf_object import Map
from rules_4_19 import STACK_SIZE, Refused
from scalars import ANY, Scalar, constant, truncate

FRAME = 10
FIRST_SLOT = 11  # the stack's slots are numbered after the registers
UNSET, MIXED, ZERO, SPILLED = "-", "m", "0", "p"


class Value(NamedTuple):
    kind: str  # number, context, stack, map, element, or maybe: an element or NULL
    scalar: Scalar = constant(0)  # of a pointer, the part of its offset that varies
    offset: int = 0
    map: Optional[Map] = None
    look_up: int = 0  # which one gave a `maybe`


class Slot(NamedTuple):
    bytes: str = UNSET * 8  # from the lowest address
    pointer: Optional[Value] = None


def number(scalar):
    return Value("number", scalar)


class State:
    def __init__(self, cells, parent=None, written=0):
        self.cells = cells
        self.parent = parent  # the last state that was kept on this path
        self.written = written  # since then, as a bit for each cell
        self.needed = 0  # of one that was kept: the cells that some path from it reads
        self._needed_cells = None

    def copy(self):
        return State(list(self.cells), self.parent, self.written)

    def keep(self):
        kept = self.copy()
        self.parent, self.written = kept, 0
        return kept

    def need(self, cells):
        state = self
        while (cells := cells & ~state.written) and (state := state.parent):
            cells &= ~state.needed
            state.needed |= cells

    def get(self, register):
        if not self.cells[register]:
            raise Refused(f"r{register} is read before it is set")
        self.need(1 << register)
        return self.cells[register]

    def set(self, register, value):
        self.cells[register] = value
        self.written |= 1 << register

    def _locate(self, offset, size):
        if not -STACK_SIZE <= offset <= -size or offset % size:
            raise Refused(f"{size} bytes at {offset} of the stack")
        cell = FIRST_SLOT + (-offset - 1) // 8
        self.cells += [Slot()] * (cell + 1 - len(self.cells))
        return cell, offset % 8

    def store(self, offset, size, value):
        cell, start = self._locate(offset, size)
        if value.kind != "number":
            if size != 8:
                raise Refused("part of a pointer is spilled")
            return self.set(cell, Slot(SPILLED * 8, value))
        old, new = self.cells[cell].bytes, ZERO if value.scalar == constant(0) else MIXED
        self.set(cell, Slot(old[:start] + new * size + old[start + size :]))
        if size != 8:
            self.written &= ~(1 << cell)

    def load(self, offset, size):
        cell, start = self._locate(offset, size)
        slot = self.cells[cell]
        part = slot.bytes[start : start + size]
        self.need(1 << cell)
        if part == SPILLED * 8:
            return slot.pointer
        if slot.bytes[-1] == SPILLED or part.strip(MIXED + ZERO):
            raise Refused(f"the stack is read at {offset}, where it holds no number")
        return number(truncate(ANY, size) if MIXED in part else constant(0))

    def lend(self, offset, size, is_read):
        """To a helper, after which nothing is known of those bytes."""
        for place in range(offset, offset + size):
            cell, at = self._locate(place, 1)
            old = self.cells[cell].bytes
            if not is_read:
                self.written &= ~(1 << cell)
            elif old[at] in (MIXED, ZERO):
                self.need(1 << cell)
            else:
                raise Refused(f"a helper reads the stack at {place}, where it holds no number")
            self.cells[cell] = Slot(old[:at] + MIXED + old[at + 1 :])

    def settle_look_up(self, look_up, is_null):
        for cell, held in enumerate(self.cells):
            value = held.pointer if cell >= FIRST_SLOT else held
            if value and value.look_up == look_up:
                value = number(constant(0)) if is_null else Value("element", map=value.map)
                self.cells[cell] = held._replace(pointer=value) if cell >= FIRST_SLOT else value

    def covers(self, other):
        """Whether this kept state, from which every path was safe, proves the other safe."""
        if len(self.cells) > len(other.cells):
            return False
        if self._needed_cells is None:
            self._needed_cells = [n for n in range(len(self.cells)) if self.needed >> n & 1]
        look_ups = {}
        for cell in self._needed_cells:
            old, new = self.cells[cell], other.cells[cell]
            alike = _slot_covers if cell >= FIRST_SLOT else _value_covers
            if old != new and not alike(old, new, look_ups):
                return False
        return True


def _value_covers(old, new, look_ups):
    if not old or not new or (old.kind, old.offset, old.map) != (new.kind, new.offset, new.map):
        return not old
    if old.kind == "maybe":
        return look_ups.setdefault(old.look_up, new.look_up) == new.look_up
    return old.scalar.covers(new.scalar) if old.kind in ("number", "element") else old == new


def _slot_covers(old, new, look_ups):
    pairs = zip(old.bytes, new.bytes)
    alike = all(a in (b, UNSET) or (a, b) == (MIXED, ZERO) for a, b in pairs)
    return alike and _value_covers(old.pointer, new.pointer, look_ups)
