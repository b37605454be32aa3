/* MindSpore's pool. */
#include "calls/frameworks.h"
#include "probe/catalogue.h"

#define POOL "_ZN9mindspore6device22AbstractDynamicMemPool"

/* FreeTensorMem has no row, since it calls DoFreeTensorMem. */
static const struct catalogue_row rows[] = {
    {POOL "15DoFreeTensorMemERKPv", LIBRARY_MINDSPORE, CALL_MINDSPORE_FREE, {1}, .essential = true},
    {POOL "18FreePartTensorMemsE*", LIBRARY_MINDSPORE, CALL_MINDSPORE_FREE_PARTS, {1, 2, 3}},
    {POOL "24AllocContinuousTensorMemE*", LIBRARY_MINDSPORE, CALL_MINDSPORE_ALLOC_PARTS, {1}},
    {POOL "14AllocTensorMemEmbbj", LIBRARY_MINDSPORE, CALL_MINDSPORE_ALLOC, {1}, .essential = true},
};

#define HOOKED_ENTRY (PROBE_EMIT_ENTRY | PROBE_HOOK_ENTRY)

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_MINDSPORE_FREE)] = {1, HOOKED_ENTRY},
    [KIND_INDEX(CALL_MINDSPORE_FREE_PARTS)] = {3, HOOKED_ENTRY},
    [KIND_INDEX(CALL_MINDSPORE_ALLOC_PARTS)] = {1, HOOKED_ENTRY, .returns_object = true},
    [KIND_INDEX(CALL_MINDSPORE_ALLOC)] = {1, PROBE_EMIT_RESULT | PROBE_RETURNS_VALUE |
                                                 PROBE_MAY_THROW | PROBE_STACKS},
};

const struct call_family framework_calls = {rows, COUNT_OF(rows), shapes};
