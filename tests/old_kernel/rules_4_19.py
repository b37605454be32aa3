"""What Linux 4.19 offers a tracing program, and the rules that need no walk along its paths."""

MOST_INSTRUCTIONS = 4096
MOST_STEPS = 131072  # that the verifier takes along all paths
MOST_OPEN_BRANCHES = 1024
MOST_MAPS = 64
STACK_SIZE = 512

HASH, ARRAY, PROGRAM_ARRAY, EVENT_ARRAY, CPU_HASH, CPU_ARRAY, LRU_HASH = 1, 2, 3, 4, 5, 6, 9
LAST_MAP_TYPE = 20  # BPF_MAP_TYPE_REUSEPORT_SOCKARRAY
MAP_FLAGS = 0b111111  # up to BPF_F_STACK_BUILD_ID
LARGEST_CPU_VALUE = 32768

LOOK_UP, TAIL_CALL, READ_STRING = 1, 12, 45
LAST_HELPER = 83  # bpf_skb_ancestor_cgroup_id
# The arguments of those that uprobes, raw tracepoints and perf events can all call.
HELPERS = {
    LOOK_UP: ("map", "key"),
    2: ("map", "key", "value", "any"),  # update
    3: ("map", "key"),  # delete
    4: ("output", "size", "any"),  # probe_read
    5: (),  # ktime_get_ns
    7: (),  # get_prandom_u32
    8: (),  # get_smp_processor_id
    TAIL_CALL: ("context", "programs", "any"),
    14: (),  # get_current_pid_tgid
    25: ("context", "events", "any", "input", "size"),  # perf_event_output
    35: (),  # get_current_task
    READ_STRING: ("output", "size", "any"),
}
PROGRAM_TYPES = ("uprobe", "uretprobe", "raw_tracepoint", "perf_event")

LOAD, LOAD_MEMORY, STORE_CONSTANT, STORE, ALU32, JUMP, JUMP32, ALU64 = range(8)
LOAD_WIDE, CALL, EXIT, GO_TO = 0x18, 0x85, 0x95, 0x05
ATOMIC_MODE, PLAIN_MODE = 0xC0, 0x60


class Refused(Exception):
    pass


def check_map(definition):
    if definition.type > LAST_MAP_TYPE:
        raise Refused(f"map type {definition.type} is newer")
    if "." in definition.name:
        raise Refused("global data is newer")
    if definition.flags & ~MAP_FLAGS:
        raise Refused(f"map flags {definition.flags:#x} are newer")
    if definition.type in (CPU_HASH, CPU_ARRAY) and definition.value_size > LARGEST_CPU_VALUE:
        raise Refused(f"a per-CPU value of {definition.value_size} bytes")


def is_known_instruction(instruction):
    code, kind = instruction.code, instruction.code & 7
    if kind == LOAD:
        return code in (LOAD_WIDE, 0) and not instruction.source  # 0 is a wide load's second half
    if kind in (ALU32, ALU64):
        is_swap = code >> 4 == 13
        is_signed_shift = code >> 4 == 12
        return not instruction.offset and not (is_swap if kind == ALU64 else is_signed_shift)
    if kind == STORE and code & 0xE0 == ATOMIC_MODE:
        return not instruction.immediate  # only the addition whose result is not used
    return code >> 4 <= 13 if kind == JUMP else kind != JUMP32 and code & 0xE0 == PLAIN_MODE


def check_instruction(instruction, maps):
    if not is_known_instruction(instruction):
        raise Refused(f"instruction {instruction.code:#04x} is newer")
    if instruction.code == CALL and instruction.source:
        raise Refused("a call to a function, which cannot be mixed with tail calls")
    if instruction.code == CALL and instruction.immediate > LAST_HELPER:
        raise Refused(f"helper {instruction.immediate} is newer")
    if instruction.code == CALL and instruction.immediate not in HELPERS:
        raise Refused(f"helper {instruction.immediate} is not in this check's table; add it")
    if instruction.symbol and instruction.symbol not in maps:
        raise Refused(f"global data is newer: {instruction.symbol}")


def successors(instruction, place):
    if instruction.code == EXIT:
        return ()
    if instruction.code & 7 != JUMP or instruction.code == CALL:
        return (place + 1,)
    target = place + 1 + instruction.offset
    return (target,) if instruction.code == GO_TO else (place + 1, target)


def check_flow(instructions):
    """A jump can go backwards, as long as it closes no cycle."""
    onward = [successors(instruction, place) for place, instruction in enumerate(instructions)]
    arrivals = [0] * len(instructions)
    for targets in onward:
        for target in targets:
            arrivals[target] += 1
    ordered = [0] * (not arrivals[0])
    for place in ordered:
        for target in onward[place]:
            arrivals[target] -= 1
            if not arrivals[target]:
                ordered.append(target)
    if len(ordered) < len(instructions):
        raise Refused("a loop, or code that is never reached")


def check_program(program, maps):
    if program.section.split("/")[0] not in PROGRAM_TYPES:
        raise Refused(f"section {program.section} is not in this check's table; add it")
    if len(program.instructions) > MOST_INSTRUCTIONS:
        raise Refused(f"{len(program.instructions)} instructions, of {MOST_INSTRUCTIONS} allowed")
    for instruction in program.instructions:
        check_instruction(instruction, maps)
    if len({instruction.symbol for instruction in program.instructions} - {""}) > MOST_MAPS:
        raise Refused(f"more than {MOST_MAPS} maps")
    check_flow(program.instructions)
