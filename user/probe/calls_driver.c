/* Memory calls to the driver and the runtime. */
#include "calls/driver.h"
#include "probe/catalogue.h"

static const struct catalogue_row rows[] = {
    {"halMemFree", LIBRARY_HAL, CALL_HAL_FREE, {0}, .essential = true},
    {"halMemAlloc", LIBRARY_HAL, CALL_HAL_ALLOC, {0, 1, 2}, .essential = true},

    {"aclInit", LIBRARY_ACL, CALL_INIT},
    {"aclFinalize", LIBRARY_ACL, CALL_FINALIZE},
};

/* A free is sent before its address can be reused, an allocation once its address is known. */
static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_HAL_ALLOC)] = {3, PROBE_EMIT_RESULT | PROBE_READ_OUT | PROBE_STACKS},
    [KIND_INDEX(CALL_HAL_FREE)] = {1, PROBE_EMIT_ENTRY | PROBE_EMIT_FAILURE},
    [KIND_INDEX(CALL_INIT)] = {0, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_FINALIZE)] = {0, PROBE_EMIT_ENTRY},
};

const struct call_family driver_calls = {rows, COUNT_OF(rows), shapes};
