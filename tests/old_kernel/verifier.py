"""A model of how Linux 4.19 walks a program that root loads, written from its verifier's source.

It counts the steps, and follows what is known of pointers, bounds and the stack. The fields of a
context are left to the kernels that the suite runs on.
"""

import itertools

import rules_4_19 as rules
import scalars
from machine import FRAME, State, Value, number
from rules_4_19 import Refused
from scalars import ANY, calculate, constant, truncate

SIZES = {0x00: 4, 0x08: 2, 0x10: 1, 0x18: 8}
FROM_REGISTER = 8
FARTHEST_OFFSET = 1 << 29
MAP_ARGUMENTS = {
    "map": (rules.HASH, rules.ARRAY, rules.CPU_HASH, rules.CPU_ARRAY, rules.LRU_HASH),
    "programs": (rules.PROGRAM_ARRAY,),
    "events": (rules.EVENT_ARRAY,),
}
# Some releases bound this result wrongly, and put an endless loop where it would be negative.
STRING_LENGTH = Value("length of a string", ANY)


def move_pointer(operation, pointer, amount):
    if pointer.kind not in ("context", "stack", "element"):
        raise Refused(f"arithmetic on a {pointer.kind}")
    if operation != scalars.ADD and (operation != scalars.SUBTRACT or pointer.kind == "stack"):
        raise Refused(f"operation {operation} on a pointer")
    if abs(amount.signed_low) >= FARTHEST_OFFSET:
        raise Refused("a pointer is moved by a number with no lower bound")
    if amount.unknown:
        return pointer._replace(scalar=calculate(operation, pointer.scalar, amount))
    sign = 1 if operation == scalars.ADD else -1
    return pointer._replace(offset=pointer.offset + sign * amount.signed_low)


def combine(operation, a, b):
    if a.kind == b.kind == "number":
        return number(calculate(operation, a.scalar, b.scalar))
    if b.kind == "number":
        return move_pointer(operation, a, b.scalar)
    if a.kind == "number" and operation == scalars.ADD:
        return move_pointer(operation, b, a.scalar)
    if a.kind == "number" or operation != scalars.SUBTRACT:
        raise Refused(f"operation {operation} on a pointer")
    return number(ANY)


def check_reach(pointer, offset, size):
    """Gives the fixed offset of an access."""
    start, varying = pointer.offset + offset, pointer.scalar
    if pointer.kind == "element":
        is_inside = varying.signed_low >= 0 and start + varying.signed_low >= 0
        if not is_inside or start + varying.high + size > pointer.map.value_size:
            raise Refused(f"an access can be outside a value of {pointer.map.name}")
    elif pointer.kind not in ("stack", "context"):
        raise Refused(f"an access through a {pointer.kind}")
    elif varying != constant(0) or (pointer.kind == "context" and pointer.offset):
        raise Refused(f"an access to the {pointer.kind} at a computed place")
    return start


class Walk:
    def __init__(self, instructions, maps):
        self.instructions, self.maps = instructions, maps
        self.branches = []
        self.look_ups = itertools.count(1)
        self.kept = {}
        for place, instruction in enumerate(instructions):
            if instruction.code in (rules.CALL, rules.GO_TO):
                self.kept[place + 1] = []
            elif instruction.code & 7 == rules.JUMP and instruction.code != rules.EXIT:
                self.kept[place], self.kept[place + 1 + instruction.offset] = [], []

    def operand(self, state, instruction):
        if instruction.code & FROM_REGISTER:
            return state.get(instruction.source)
        return number(constant(instruction.immediate))

    def arithmetic(self, state, instruction):
        operation = instruction.code >> 4
        if operation in (scalars.NEGATE, scalars.SWAP):
            state.get(instruction.target)
            result = number(ANY)
        elif operation == scalars.MOVE:
            result = self.operand(state, instruction)
        else:
            operand = self.operand(state, instruction)
            result = combine(operation, state.get(instruction.target), operand)
        if instruction.code & 7 == rules.ALU32:
            result = number(truncate(ANY, 4))
        state.set(instruction.target, result)

    def load(self, state, instruction):
        pointer, size = state.get(instruction.source), SIZES[instruction.code & 0x18]
        start = check_reach(pointer, instruction.offset, size)
        value = state.load(start, size) if pointer.kind == "stack" else number(truncate(ANY, size))
        state.set(instruction.target, value)

    def store(self, state, instruction):
        value = state.get(instruction.source) if instruction.code & 7 == rules.STORE else None
        pointer, size = state.get(instruction.target), SIZES[instruction.code & 0x18]
        start = check_reach(pointer, instruction.offset, size)
        if pointer.kind == "context":
            raise Refused("a store to the context")
        if pointer.kind == "stack":
            if instruction.code & 0xE0 == rules.ATOMIC_MODE:
                value = state.load(start, size) and None
            state.store(start, size, value if value and value != STRING_LENGTH else number(ANY))

    def lend(self, state, pointer, size, is_read):
        start = check_reach(pointer, 0, size)
        if pointer.kind == "context":
            raise Refused("the context is passed as memory")
        if pointer.kind == "stack":
            state.lend(start, size, is_read)

    def call(self, state, helper):
        roles = rules.HELPERS[helper]
        arguments = [state.get(register) for register, _ in enumerate(roles, 1)]
        for index, (role, value) in enumerate(zip(roles, arguments)):
            if role in MAP_ARGUMENTS:
                if value.kind != "map" or value.map.type not in MAP_ARGUMENTS[role]:
                    raise Refused(f"helper {helper} is given the wrong kind of map")
            elif role == "context" and value != Value("context"):
                raise Refused(f"helper {helper} is not given the context")
            elif role in ("key", "value"):
                self.lend(state, value, getattr(arguments[0].map, f"{role}_size"), True)
            elif role == "size":
                if value.kind != "number" or value.scalar.signed_low < 0:
                    raise Refused(f"helper {helper} is given a size with no bound")
                is_read = roles[index - 1] == "input" or value.scalar.unknown
                self.lend(state, arguments[index - 1], value.scalar.high, is_read)
        for register in range(1, 6):
            state.set(register, None)
        if helper == rules.LOOK_UP:
            state.set(0, Value("maybe", map=arguments[0].map, look_up=next(self.look_ups)))
        else:
            results = {rules.TAIL_CALL: None, rules.READ_STRING: STRING_LENGTH}
            state.set(0, results.get(helper, number(ANY)))

    def branch(self, state, instruction, place):
        """Gives where this path goes on. The other waits its turn."""
        b, a = self.operand(state, instruction), state.get(instruction.target)
        operation, target = instruction.code >> 4, place + 1 + instruction.offset
        is_immediate = not instruction.code & FROM_REGISTER
        tests_equality = is_immediate and operation in (scalars.EQUAL, scalars.UNEQUAL)
        if STRING_LENGTH in (a, b):
            raise Refused("the result of bpf_probe_read_str is compared without being stored")
        if tests_equality and a.kind == "number" and not a.scalar.unknown:
            return target if (a.scalar.ones == b.scalar.ones) == (operation == 1) else place + 1
        self.branches.append((state.copy(), target))
        if len(self.branches) > rules.MOST_OPEN_BRANCHES:
            raise Refused(f"more than {rules.MOST_OPEN_BRANCHES} branches are open at once")
        for side, holds in ((state, False), (self.branches[-1][0], True)):
            if a.kind == b.kind == "number":
                left, right = scalars.compare(operation, a.scalar, b.scalar, holds)
                side.cells[instruction.target] = number(left)
                if not is_immediate:
                    side.cells[instruction.source] = number(right)
            elif a.kind == "maybe" and tests_equality and not instruction.immediate:
                side.settle_look_up(a.look_up, holds == (operation == scalars.EQUAL))
        return place + 1

    def step(self, state, place):
        """Gives the next place, or None at the end of a path."""
        if place in self.kept:
            for earlier in reversed(self.kept[place]):
                if earlier.covers(state):
                    return state.need(earlier.needed)
            self.kept[place].append(state.keep())
        instruction = self.instructions[place]
        code, kind = instruction.code, instruction.code & 7
        if kind in (rules.ALU32, rules.ALU64):
            self.arithmetic(state, instruction)
        elif kind == rules.LOAD_MEMORY:
            self.load(state, instruction)
        elif kind in (rules.STORE, rules.STORE_CONSTANT):
            self.store(state, instruction)
        elif code == rules.LOAD_WIDE:
            wide = self.instructions[place + 1].immediate << 32 | instruction.immediate % (1 << 32)
            named = self.maps.get(instruction.symbol)
            value = Value("map", map=named) if named else number(constant(wide))
            state.set(instruction.target, value)
            return place + 2
        elif code == rules.CALL:
            self.call(state, instruction.immediate)
        elif code == rules.EXIT:
            state.get(0)
            return None
        elif code == rules.GO_TO:
            return place + 1 + instruction.offset
        else:
            return self.branch(state, instruction, place)
        return place + 1


def count_steps(instructions, maps):
    walk, steps = Walk(instructions, maps), 0
    registers = [None] * (FRAME + 1)
    registers[1], registers[FRAME] = Value("context"), Value("stack")
    walk.branches.append((State(registers), 0))
    while walk.branches:
        state, place = walk.branches.pop()
        while place is not None:
            steps += 1
            if steps > rules.MOST_STEPS:
                raise Refused(f"the verifier would need more than {rules.MOST_STEPS} steps")
            try:
                place = walk.step(state, place)
            except Refused as reason:
                raise Refused(f"at instruction {place}, {reason}") from None
    return steps
