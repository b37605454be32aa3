/* Lets go of the files that no traced process maps any more, so that a long recording stays level.
 */
#pragma once

#include "record/coverage.h"
#include "record/stack_table.h"

/* Between batches. A module loses its probes in one call, and is freed in a later one. */
int retire_idle_modules(struct coverage *coverage, struct stack_table *stack_table);
