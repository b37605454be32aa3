/* Chooses where to probe a function, so that it is safe first and cheap second. */
#pragma once

#include "probe/elf_file.h"
#include "probe_event.h"

#define PLAN_MAX_EXITS 64
/* In place of an argument's position: where the caller wants a returned object. */
#define RESULT_PLACE 0xff

enum result_need {
    RESULT_UNNEEDED,
    RESULT_NEEDED,
    RESULT_WANTED, /* some exits are better than none, and none is no failure */
};

enum result_route {
    ROUTE_NONE,
    ROUTE_RETURN_PROBE,
    ROUTE_EXITS,
};

struct plan_request {
    uint8_t argument_count;
    uint8_t arguments[PROBE_ARGS]; /* positions in the C prototype, from 0 */
    enum result_need result;
    bool return_probe_allowed; /* no exception can pass, and this host's are harmless */
    bool returns_object;       /* so that its caller says where to put the result */
    bool ends_in_busy_code;    /* others' calls would trap at its exits, far more often */
    bool runs_in_handlers;     /* see struct call_shape */
};

/* Places are offsets in the file, as the kernel wants them. */
struct probe_plan {
    uint64_t entry_offset;
    uint32_t frame_size; /* from the stack pointer at the entry probe to the caller's */
    uint8_t arg_registers[PROBE_ARGS]; /* where each argument is by then, in struct pt_regs */
    enum result_route route;
    uint64_t return_offset;
    uint64_t exit_offsets[PLAN_MAX_EXITS]; /* return instructions */
    size_t exit_count;
    bool cheap; /* the kernel emulates every probed instruction, and single-steps none */
};

/* Fails, saying why, if there is no safe way. */
int plan_probe(struct elf_file *file, const struct elf_function *function,
               const struct plan_request *request, struct probe_plan *plan);
