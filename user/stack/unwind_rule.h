/* How to get from a frame to its caller's: .eh_frame, reduced to a few registers. */
#pragma once

#include "probe/elf_file.h"

enum unwind_register {
    UNWIND_SP,
    UNWIND_FP,
    UNWIND_BASE, /* rbx or x19, which the dynamic loader's trampolines use as a frame pointer */
    UNWIND_LINK,
    UNWIND_CFA, /* the canonical frame address: the caller's stack pointer */
    UNWIND_REGISTER_COUNT,
};

enum unwind_source {
    UNWIND_LOST,
    UNWIND_SUM,  /* register + offset */
    UNWIND_LOAD, /* *(register + offset) + addend */
};

struct unwind_value {
    int32_t offset;
    int16_t addend;
    uint8_t source; /* enum unwind_source */
    uint8_t from;   /* enum unwind_register */
};

enum unwind_kind {
    UNWIND_UNKNOWN,
    UNWIND_CALL,
    UNWIND_SIGNAL,    /* the next frame was interrupted, so its pc is not a return address */
    UNWIND_OUTERMOST, /* the true end of a stack */
};

/* All zeroes means that no rule is known, which ends a stack as cut. */
struct unwind_rule {
    struct unwind_value cfa, pc, fp, base;
    uint8_t kind;        /* enum unwind_kind */
    int16_t link_offset; /* from sp to an interrupted frame's link register, or 0 */
};

/* For a return address, pass the address before it. */
void unwind_rule_at(struct elf_file *file, uint64_t address, struct unwind_rule *rule);
