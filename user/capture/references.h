/* Where a record keeps the ids that it uses, and a time other than its own. */
#pragma once

#include "capture/record.h"

#define MAX_NAME_REFERENCES 4

/* Each is NULL if the record has none. The frames of a stack are not among them. */
struct references {
    uint32_t *module, *frame, *stack;
    uint32_t *names[MAX_NAME_REFERENCES]; /* filled from the first */
    uint64_t *time;
};

struct references record_references(struct record *record);
