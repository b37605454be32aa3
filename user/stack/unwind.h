/* Walks a copied stack. */
#pragma once

#include "known_stack.h"
#include "stack/unwind_rule.h"

#define UNWIND_MAX_DEPTH 1024

/* What is worth caching about one code address in one process. */
struct code_place {
    struct unwind_rule rule;
    uint32_t frame;
};

/*
 * Fills `place` for a program counter, or returns false if it is not in code. A return address
 * belongs to the instruction before it.
 */
typedef bool (*place_finder)(void *context, uint64_t pc, bool is_return_address,
                             struct code_place *place);

/* All that a walk depended on, beside where it began and the code that was mapped. */
struct unwind_evidence {
    bool is_complete;
    uint16_t registers; /* enum shape_register */
    uint32_t count;
    uint16_t slots[SHAPE_SLOTS]; /* in words from the stack pointer; some may come twice */
};

struct unwound_stack {
    uint32_t frames[UNWIND_MAX_DEPTH]; /* innermost first, starting in the probed function */
    uint32_t depth;
    bool cut;
    bool ran_out; /* it was cut because a value lay outside the copy */
    uint64_t top; /* of a whole stack: a copy that ends here is enough for all of it */
    struct unwind_evidence evidence;
};

/* `stack->size` bytes follow `stack`. `from_caller` is the event's EVENT_FROM_CALLER. */
void unwind_stack(const struct probe_stack *stack, bool from_caller, place_finder find,
                  void *context, struct unwound_stack *result);
