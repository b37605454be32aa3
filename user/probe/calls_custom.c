/* Allocators that --probe describes. Their rows are added by custom_probe.c. */
#include "calls/custom.h"
#include "probe/catalogue.h"

#define ALLOC_ACTIONS (PROBE_EMIT_RESULT | PROBE_MAY_THROW | PROBE_STACKS)

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_CUSTOM_ALLOC)] = {CUSTOM_ARGUMENTS, ALLOC_ACTIONS | PROBE_RETURNS_VALUE},
    [KIND_INDEX(CALL_CUSTOM_ALLOC_OUT)] = {CUSTOM_ARGUMENTS,
                                           ALLOC_ACTIONS | PROBE_READ_OUT | PROBE_RETURNS_VALUE},
    [KIND_INDEX(CALL_CUSTOM_ALLOC_STATUS)] = {CUSTOM_ARGUMENTS, ALLOC_ACTIONS | PROBE_READ_OUT},
    [KIND_INDEX(CALL_CUSTOM_FREE)] = {1, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_CUSTOM_FREE_STATUS)] = {1, PROBE_EMIT_ENTRY | PROBE_EMIT_FAILURE |
                                                    PROBE_MAY_THROW},
};

const struct call_family custom_calls = {NULL, 0, shapes};
