/*
 * ATB's tensors, and its blocks. ATB has no pool: it lays tensors out in its caller's workspace.
 * So the workspace is a block until a tensor appears in it, a block ends when another takes its
 * place, and an operator's blocks all end with it.
 */
#pragma once

#include "record/decode.h"

struct atb_block {
    uint64_t address, size;
    uint64_t owner; /* the serial of an operator */
    bool is_workspace;
};

/* All zeroes is an empty one. */
struct atb {
    ARRAY(struct atb_block) blocks;
    bool warned;
};

/* A call of an operator. */
struct operator_call {
    struct operator_record op;
    uint64_t serial;
};

int atb_begin(struct atb *atb, const struct call *call, const struct operator_call *running);
/* `running` is NULL if no ATB operator is known to be. */
int atb_write_tensors(struct atb *atb, const struct call *call,
                      const struct operator_call *running);
int atb_end(struct atb *atb, const struct call *call, const struct operator_call *running);
void atb_free(struct atb *atb);
