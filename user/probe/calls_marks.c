/* Marks, ranges and steps, and the one probe that the interpreter needs. */
#include "calls/marks.h"
#include "probe/catalogue.h"

static const struct catalogue_row rows[] = {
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

    {"--step-on", LIBRARY_OTHER, CALL_STEP},
};

/* The return of an mstx call tells its set-up's second entry from a second call. */
#define MSTX_ACTIONS (PROBE_EMIT_ENTRY | PROBE_EMIT_RESULT | PROBE_RESULT_OPTIONAL)

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_MARK)] = {1, MSTX_ACTIONS | PROBE_READ_TEXT},
    [KIND_INDEX(CALL_RANGE_START)] = {1, MSTX_ACTIONS | PROBE_READ_TEXT},
    [KIND_INDEX(CALL_RANGE_END)] = {0, MSTX_ACTIONS},
    [KIND_INDEX(CALL_PYTHON_MARK)] = {2, PROBE_EMIT_ENTRY | PROBE_READ_MESSAGE},
    [KIND_INDEX(CALL_PYTHON_RANGE_START)] = {2, PROBE_EMIT_ENTRY | PROBE_READ_MESSAGE},
    [KIND_INDEX(CALL_PYTHON_RANGE_END)] = {0, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_LABEL_START)] = {1,
                                      PROBE_EMIT_ENTRY | PROBE_READ_STD_STRING | PROBE_PYTHON_STACK,
                                      .returns_object = true},
    [KIND_INDEX(CALL_LABEL_END)] = {0, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_STEP)] = {0, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_CODE_FREED)] = {1, PROBE_FORGET_CODE},
};

const struct call_family mark_calls = {rows, COUNT_OF(rows), shapes};
