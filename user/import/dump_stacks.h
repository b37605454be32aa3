/* Turns the two stack cells of a dump's row into one stack. */
#pragma once

#include "import/definitions.h"
#include "import/dump_row.h"

struct dump_stacks {
    struct definitions *definitions;
    struct map known; /* ids, by a hash of the cells */
    ARRAY(uint32_t) frames;
    uint32_t c_depth, python_depth; /* the greatest */
};

void dump_stacks_init(struct dump_stacks *stacks, struct definitions *definitions);
void dump_stacks_free(struct dump_stacks *stacks);

/* The id is 0 if the cells have no frames. They are overwritten. */
int dump_stack_of_row(struct dump_stacks *stacks, struct dump_row *row, uint32_t *id);
