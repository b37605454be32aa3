/* The operators that each thread of a process is in. Every start that is written gets an end. */
#pragma once

#include "record/atb.h"

struct operators {
    struct map threads;
    struct map texts; /* by the id of the name */
    uint64_t count;
    struct atb atb;
};

void operators_init(struct operators *operators);
void operators_free(struct operators *operators);

int operators_decode(struct operators *operators, const struct call *call);
/* The name of the operator that a launch by the call's thread belongs to, or NULL. */
const char *operators_enclosing(const struct operators *operators, const struct call *call,
                                uint64_t stream);
int operators_end_all(struct operators *operators, const struct decoder *decoder,
                      struct live_process *process, uint64_t time);
