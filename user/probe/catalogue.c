#include "probe/catalogue.h"

#include <string.h>

const struct library libraries[] = {
    [LIBRARY_HAL] = {{"libascend_hal.so"}, .plain_c = true},
    [LIBRARY_RUNTIME] = {{"libruntime.so"}},
    [LIBRARY_ACL] = {{"libascendcl.so", "libacl_rt.so"}},
    [LIBRARY_MSTX] = {{"libms_tools_ext.so"}, .plain_c = true},
    [LIBRARY_C10] = {{"libc10.so"}, .per_process = true},
    [LIBRARY_OTHER] = {{NULL}, .plain_c = true},
};

/*
 * Rows are attached in this order, perhaps while the job runs. What ends a block or a range comes
 * before what starts one, so that no start is seen whose end would be missed.
 */
const struct catalogue_row catalogue[] = {
    {"halMemFree", LIBRARY_HAL, CALL_HAL_FREE, {0}, .essential = true},
    {"halMemAlloc", LIBRARY_HAL, CALL_HAL_ALLOC, {0, 1, 2}, .essential = true},

    {"_ZN3c1025ProfiledCPUMemoryReporter6DeleteEPv", LIBRARY_C10, CALL_TENSOR_DELETE, {1}, true},
    {"_ZN3c1025ProfiledCPUMemoryReporter3NewEPvm", LIBRARY_C10, CALL_TENSOR_NEW, {1, 2}, true},

    {"mstxRangeEnd", LIBRARY_MSTX, CALL_RANGE_END},
    {"mstxDomainRangeEnd", LIBRARY_MSTX, CALL_RANGE_END},
    {"mstxRangeStartA", LIBRARY_MSTX, CALL_RANGE_START, {0}},
    {"mstxDomainRangeStartA", LIBRARY_MSTX, CALL_RANGE_START, {1}},
    {"mstxMarkA", LIBRARY_MSTX, CALL_MARK, {0}},
    {"mstxDomainMarkA", LIBRARY_MSTX, CALL_MARK, {1}},

    {"aclInit", LIBRARY_ACL, CALL_INIT},
    {"aclFinalize", LIBRARY_ACL, CALL_FINALIZE},

    {"rtKernelLaunch", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 1}},
    {"rtKernelLaunchWithFlag", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 4, 1}},
    {"rtKernelLaunchWithFlagV2", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 4, 1}},
    {"rtKernelLaunchWithHandle", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 2}},
    {"rtKernelLaunchWithHandleV2", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 2}},
    /* rtKernelLaunchEx calls this one, so it has no row. */
    {"rtKernelLaunchFwk", LIBRARY_RUNTIME, CALL_NAMED_LAUNCH, {0, 4}},
};

const size_t catalogue_size = COUNT_OF(catalogue);

/* The return of an mstx call tells its set-up's second entry from a second call. */
#define MSTX_ACTIONS (PROBE_EMIT_ENTRY | PROBE_EMIT_RESULT | PROBE_RESULT_OPTIONAL)

/* A free is sent before its address can be reused, an allocation once its address is known. */
static const struct call_shape shapes[] = {
    [CALL_HAL_ALLOC] = {3, PROBE_EMIT_RESULT | PROBE_READ_OUT | PROBE_STACK},
    [CALL_HAL_FREE] = {1, PROBE_EMIT_ENTRY | PROBE_EMIT_FAILURE},
    [CALL_TENSOR_NEW] = {2, PROBE_EMIT_ENTRY | PROBE_STACK},
    [CALL_TENSOR_DELETE] = {1, PROBE_EMIT_ENTRY},
    [CALL_MARK] = {1, MSTX_ACTIONS | PROBE_READ_TEXT},
    [CALL_RANGE_START] = {1, MSTX_ACTIONS | PROBE_READ_TEXT},
    [CALL_RANGE_END] = {0, MSTX_ACTIONS},
    [CALL_LAUNCH] = {3, PROBE_EMIT_ENTRY},
    [CALL_NAMED_LAUNCH] = {2, PROBE_EMIT_ENTRY | PROBE_READ_TEXT},
    [CALL_INIT] = {0, PROBE_EMIT_ENTRY},
    [CALL_FINALIZE] = {0, PROBE_EMIT_ENTRY},
};

enum library_id library_by_file_name(const char *name)
{
    for (enum library_id id = 0; name && id < LIBRARY_OTHER; id++) {
        for (const char *const *known = libraries[id].file_names; *known; known++) {
            size_t length = strlen(*known);
            if (!strncmp(name, *known, length) && (!name[length] || name[length] == '.'))
                return id;
        }
    }
    return LIBRARY_OTHER;
}

const struct call_shape *call_shape_of(const struct catalogue_row *row)
{
    return &shapes[row->kind];
}

bool row_applies_to(const struct catalogue_row *row, enum library_id library)
{
    return row->library == library || (row->library == LIBRARY_MSTX && library == LIBRARY_OTHER);
}
