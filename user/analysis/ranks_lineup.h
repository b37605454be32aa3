/* Which steps of different ranks are the same step of the job. Each counts from its own attach. */
#pragma once

#include "base/map.h"
#include "ledger/process.h"

enum lineup_basis {
    LINEUP_NONE,
    LINEUP_START,  /* both were seen from their start */
    LINEUP_RHYTHM, /* ranks wait for each other, so their steps are long and short together */
    LINEUP_CLOCK,
};

struct lineup {
    enum lineup_basis basis;
    int64_t shift;      /* added to a step's number, it gives the reference's */
    uint32_t first_row; /* its first step that has figures; a rolling capture drops the oldest */
};

/* The skews, by host, are MAP_OF(int64_t). Clear them afterwards. */
struct lineup_reference {
    const struct process *process;
    struct map skews;
};

/* NULL for LINEUP_NONE. */
const char *lineup_basis_name(enum lineup_basis basis);
int lineup_find(struct lineup_reference *reference, const struct process *process,
                struct lineup *lineup);
