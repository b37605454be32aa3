/* Puts a thread's Python frames where the interpreter ran them in its native stack. */
#pragma once

#include "capture/record.h"
#include "python_event.h"

enum frame_role {
    FRAME_ORDINARY,
    FRAME_INTERPRETER,
    FRAME_EVALUATOR, /* the interpreter's function that runs Python frames */
};

struct python_stack {
    enum python_part part;
    uint32_t depth;
    uint32_t frames[PYTHON_MAX_FRAMES];    /* innermost first */
    bool called_from_c[PYTHON_MAX_FRAMES]; /* so it is the last that one evaluator runs */
};

/*
 * `roles` has an enum frame_role for each frame id from 1. The interpreter's own frames are left
 * out. Gives the depth of `merged`, which needs room for both stacks.
 */
uint32_t merge_stacks(const uint32_t *native, uint32_t native_depth, const uint8_t *roles,
                      const struct python_stack *python, uint32_t *merged);
