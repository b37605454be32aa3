#include "stack/merge.h"

uint32_t merge_stacks(const uint32_t *native, uint32_t native_depth, const uint8_t *roles,
                      const struct python_stack *python, uint32_t *merged)
{
    uint32_t depth = 0, next = 0, last_evaluator = native_depth;

    for (uint32_t i = 0; i < native_depth; i++)
        if (roles[native[i] - 1] == FRAME_EVALUATOR)
            last_evaluator = i;

    /* An evaluator is not recognised in its cold part, so the last one takes all that are left. */
    for (uint32_t i = 0; i <= native_depth; i++) {
        enum frame_role role = i < native_depth ? roles[native[i] - 1] : FRAME_EVALUATOR;

        if (role == FRAME_ORDINARY)
            merged[depth++] = native[i];
        for (bool more = role == FRAME_EVALUATOR; more && next < python->depth; next++) {
            merged[depth++] = python->frames[next];
            more = !python->called_from_c[next] || i >= last_evaluator;
        }
    }
    return depth;
}
