#include "probe/catalogue.h"

#include <string.h>

const struct library libraries[] = {
    [LIBRARY_HAL] = {{"libascend_hal.so"}, .plain_c = true},
    [LIBRARY_RUNTIME] = {{"libruntime.so"}},
    [LIBRARY_ACL] = {{"libascendcl.so", "libacl_rt.so"}},
    [LIBRARY_MSTX] = {{"libms_tools_ext.so"}},
    [LIBRARY_MSTX_MODULE] = {{"mstx.so", "mstx.cpython"}, .finder = FIND_METHODS},
    [LIBRARY_TORCH_NPU] = {{"libtorch_npu.so"},
                           .huge = true,
                           .finder = FIND_IMPORTED_METHODS,
                           .python_module = "_mstx"},
    [LIBRARY_TORCH_CPU] = {{"libtorch_cpu.so"}, .per_process = true, .huge = true},
    [LIBRARY_PYTHON] = {{NULL}, .per_process = true, .finder = FIND_CODE_DESTRUCTOR},
    [LIBRARY_C10] = {{"libc10.so"}, .per_process = true},
    [LIBRARY_OTHER] = {{NULL}, .huge = true},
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

    {"range_end", LIBRARY_MSTX_MODULE, CALL_PYTHON_RANGE_END},
    {"range_start", LIBRARY_MSTX_MODULE, CALL_PYTHON_RANGE_START, {1, 2}},
    {"mark", LIBRARY_MSTX_MODULE, CALL_PYTHON_MARK, {1, 2}},

    {"_range_end", LIBRARY_TORCH_NPU, CALL_PYTHON_RANGE_END},
    {"_range_pop", LIBRARY_TORCH_NPU, CALL_PYTHON_RANGE_END},
    {"_range_start", LIBRARY_TORCH_NPU, CALL_PYTHON_RANGE_START, {1, 2}},
    {"_range_start_on_host", LIBRARY_TORCH_NPU, CALL_PYTHON_RANGE_START, {1, 2}},
    {"_range_push", LIBRARY_TORCH_NPU, CALL_PYTHON_RANGE_START, {1, 2}},
    {"_range_push_on_host", LIBRARY_TORCH_NPU, CALL_PYTHON_RANGE_START, {1, 2}},
    {"_mark", LIBRARY_TORCH_NPU, CALL_PYTHON_MARK, {1, 2}},
    {"_mark_on_host", LIBRARY_TORCH_NPU, CALL_PYTHON_MARK, {1, 2}},

    /* The end is a local symbol, so a stripped PyTorch gives only starts. */
    {"_ZN5torch8autograd8profilerL24record_function_exit_newE*", LIBRARY_TORCH_CPU, CALL_LABEL_END},
    {"_ZN5torch8autograd8profiler25record_function_enter_newE*",
     LIBRARY_TORCH_CPU,
     CALL_LABEL_START,
     {0}},

    {"code_dealloc", LIBRARY_PYTHON, CALL_CODE_FREED, {0}},

    {"aclInit", LIBRARY_ACL, CALL_INIT},
    {"aclFinalize", LIBRARY_ACL, CALL_FINALIZE},

    {"rtKernelLaunch", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 1}},
    {"rtKernelLaunchWithFlag", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 4, 1}},
    {"rtKernelLaunchWithFlagV2", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 4, 1}},
    {"rtKernelLaunchWithHandle", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 2}},
    {"rtKernelLaunchWithHandleV2", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 2}},
    /* rtKernelLaunchEx calls this one, so it has no row. */
    {"rtKernelLaunchFwk", LIBRARY_RUNTIME, CALL_NAMED_LAUNCH, {0, 4}},

    /* Last: see catalogue_step_row(). */
    {"--step-on", LIBRARY_OTHER, CALL_STEP},
};

const size_t catalogue_size = COUNT_OF(catalogue);

#define STACKS (PROBE_STACK | PROBE_PYTHON_STACK)
/* The return of an mstx call tells its set-up's second entry from a second call. */
#define MSTX_ACTIONS (PROBE_EMIT_ENTRY | PROBE_EMIT_RESULT | PROBE_RESULT_OPTIONAL)

/* A free is sent before its address can be reused, an allocation once its address is known. */
static const struct call_shape shapes[] = {
    [CALL_HAL_ALLOC] = {3, PROBE_EMIT_RESULT | PROBE_READ_OUT | STACKS},
    [CALL_HAL_FREE] = {1, PROBE_EMIT_ENTRY | PROBE_EMIT_FAILURE},
    [CALL_TENSOR_NEW] = {2, PROBE_EMIT_ENTRY | STACKS},
    [CALL_TENSOR_DELETE] = {1, PROBE_EMIT_ENTRY},
    [CALL_MARK] = {1, MSTX_ACTIONS | PROBE_READ_TEXT},
    [CALL_RANGE_START] = {1, MSTX_ACTIONS | PROBE_READ_TEXT},
    [CALL_RANGE_END] = {0, MSTX_ACTIONS},
    [CALL_LAUNCH] = {3, PROBE_EMIT_ENTRY},
    [CALL_NAMED_LAUNCH] = {2, PROBE_EMIT_ENTRY | PROBE_READ_TEXT},
    [CALL_INIT] = {0, PROBE_EMIT_ENTRY},
    [CALL_FINALIZE] = {0, PROBE_EMIT_ENTRY},
    [CALL_PYTHON_MARK] = {2, PROBE_EMIT_ENTRY | PROBE_READ_MESSAGE},
    [CALL_PYTHON_RANGE_START] = {2, PROBE_EMIT_ENTRY | PROBE_READ_MESSAGE},
    [CALL_PYTHON_RANGE_END] = {0, PROBE_EMIT_ENTRY},
    [CALL_LABEL_START] = {1, PROBE_EMIT_ENTRY | PROBE_READ_STD_STRING | PROBE_PYTHON_STACK,
                          .returns_object = true},
    [CALL_LABEL_END] = {0, PROBE_EMIT_ENTRY},
    [CALL_STEP] = {0, PROBE_EMIT_ENTRY},
    [CALL_CODE_FREED] = {1, PROBE_FORGET_CODE},
};

bool file_name_matches(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);

    return name && !strncmp(name, wanted, length) && strchr(".-", name[length]);
}

enum library_id library_by_file_name(const char *name)
{
    for (enum library_id id = 0; id < LIBRARY_OTHER; id++)
        for (const char *const *known = libraries[id].file_names; *known; known++)
            if (file_name_matches(name, *known))
                return id;
    return LIBRARY_OTHER;
}

bool library_is_traced(enum library_id library)
{
    return library != LIBRARY_OTHER && library != LIBRARY_PYTHON;
}

const struct catalogue_row *catalogue_step_row(void)
{
    return &catalogue[catalogue_size - 1];
}

const struct call_shape *call_shape_of(const struct catalogue_row *row)
{
    return &shapes[row->kind];
}

bool row_applies_to(const struct catalogue_row *row, enum library_id library)
{
    /* mstx's header compiles its functions into the caller. */
    return row->library == (library == LIBRARY_OTHER ? LIBRARY_MSTX : library);
}
