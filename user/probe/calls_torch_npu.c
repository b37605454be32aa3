/* torch_npu's pools. No row is found by its name alone: see pool_search.h. */
#include "calls/torch_npu.h"
#include "probe/catalogue.h"
#include "probe/plan.h"

#define REPORT "reportMemoryDataToNpuProfiler"

static const struct catalogue_row rows[] = {
    {REPORT, LIBRARY_OTHER, CALL_REPORT_BY_OFFSET, {0}},
    {REPORT, LIBRARY_OTHER, CALL_REPORT_BY_SYMBOL, {0}},
    {REPORT, LIBRARY_OTHER, CALL_REPORT_BY_DEBUG_FILE, {0}},
    {REPORT, LIBRARY_OTHER, CALL_REPORT_BY_ANCHOR, {0}},
    {"the pool's deleter", LIBRARY_OTHER, CALL_POOL_DELETE, {0}},
    {"Allocator::allocate", LIBRARY_OTHER, CALL_POOL_ALLOCATE, {RESULT_PLACE, 1}},
    {"__cxa_throw", LIBRARY_OTHER, CALL_THROW, {0}},
};

#define READ_AT_ENTRY (PROBE_EMIT_ENTRY | PROBE_HOOK_ENTRY | PROBE_STACKS)

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_REPORT_BY_OFFSET)] = {1, READ_AT_ENTRY},
    [KIND_INDEX(CALL_REPORT_BY_SYMBOL)] = {1, READ_AT_ENTRY},
    [KIND_INDEX(CALL_REPORT_BY_DEBUG_FILE)] = {1, READ_AT_ENTRY},
    [KIND_INDEX(CALL_REPORT_BY_ANCHOR)] = {1, READ_AT_ENTRY},
    [KIND_INDEX(CALL_POOL_ALLOCATE)] = {2,
                                        PROBE_EMIT_RESULT | PROBE_RETURNS_VALUE | PROBE_MAY_THROW |
                                            PROBE_HOOK_RESULT | PROBE_STACKS,
                                        .returns_object = true},
    [KIND_INDEX(CALL_POOL_DELETE)] = {1, PROBE_EMIT_ENTRY | PROBE_FREE_STACKS},
    [KIND_INDEX(CALL_THROW)] = {1, READ_AT_ENTRY},
};

const struct call_family torch_npu_calls = {rows, COUNT_OF(rows), shapes};
