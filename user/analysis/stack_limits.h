/* Stacks share frames, and sites share stacks, so a few bytes could stand for any amount of text.
 */
#pragma once

#include "analysis/summary.h"

/* Refuses a capture whose stacks are too large to spell out. Call it before anything does. */
int check_stack_limits(const struct summary *summary);
