/* Kernel launches and operators. */
#include "calls/launches.h"
#include "probe/catalogue.h"

/* Two structures come before it. They leave it in a register only on arm64. */
#ifdef __aarch64__
#define SIMT_STREAM 6
#else
#define SIMT_STREAM 0
#endif

/*
 * acl's launches, rtLaunch and rtKernelLaunchEx have no rows, since each calls one that has. Of two
 * rows that might call each other, the decoder counts the outer.
 */
static const struct catalogue_row rows[] = {
    {"rtDevBinaryUnRegister", LIBRARY_RUNTIME, CALL_BINARY_UNLOAD, {0}},
    {"rtBinaryUnLoad", LIBRARY_RUNTIME, CALL_BINARY_UNLOAD, {0}},
    {"rtRegisterAllKernel", LIBRARY_RUNTIME, CALL_BINARY_LOAD, {1, 0}},
    {"rtDevBinaryRegister", LIBRARY_RUNTIME, CALL_BINARY_LOAD, {1, 0}},
    {"rtBinaryLoad", LIBRARY_RUNTIME, CALL_BINARY_LOAD, {1, 0}},
    {"rtFunctionRegister", LIBRARY_RUNTIME, CALL_STUB_REGISTER, {3, 0, 1}},
    {"rtBinaryGetFunctionByName", LIBRARY_RUNTIME, CALL_FUNCTION_BY_NAME, {2, 0, 1}},
    {"rtsFuncGetByName", LIBRARY_RUNTIME, CALL_FUNCTION_BY_NAME, {2, 0, 1}},
    {"rtBinaryGetFunction", LIBRARY_RUNTIME, CALL_FUNCTION_BY_KEY, {2, 0, 1}},
    {"rtsFuncGetByEntry", LIBRARY_RUNTIME, CALL_FUNCTION_BY_KEY, {2, 0, 1}},

    {"rtKernelLaunch", LIBRARY_RUNTIME, CALL_STUB_LAUNCH, {0, 5, 1, 2, 3}},
    {"rtKernelLaunchWithFlag", LIBRARY_RUNTIME, CALL_STUB_LAUNCH_EX, {0, 4, 1, 2}},
    {"rtKernelLaunchWithFlagV2", LIBRARY_RUNTIME, CALL_STUB_LAUNCH_EX, {0, 4, 1, 2}},
    {"rtVectorCoreKernelLaunch", LIBRARY_RUNTIME, CALL_STUB_LAUNCH_EX, {0, 4, 1, 2}},
    {"rtKernelLaunchWithHandle", LIBRARY_RUNTIME, CALL_BINARY_LAUNCH_EX, {0, 5, 2, 3, 1}},
    {"rtKernelLaunchWithHandleV2", LIBRARY_RUNTIME, CALL_BINARY_LAUNCH_EX, {0, 5, 2, 3, 1}},
    {"rtVectorCoreKernelLaunchWithHandle", LIBRARY_RUNTIME, CALL_BINARY_LAUNCH_EX, {0, 5, 2, 3, 1}},
    {"rtLaunchKernelByFuncHandle", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH_OPAQUE, {0, 3, 1}},
    {"rtLaunchKernelByFuncHandleV2", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH_OPAQUE, {0, 3, 1}},
    {"rtLaunchKernelByFuncHandleV3", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH_EX, {0, 3, 1, 2}},
    {"rtsLaunchKernelWithHostArgs", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH, {0, 2, 1, 4, 5}},
    {"rtsLaunchKernelWithDevArgs", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH_OPAQUE, {0, 2, 1}},
    {"rtsLaunchKernelWithConfig", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH_OPAQUE, {0, 2, 1}},
    {"rtsLaunchCpuKernel", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH_OPAQUE, {0, 2, 1}},
    {"rtLaunchKernelWithArgsArray", LIBRARY_RUNTIME, CALL_FUNCTION_LAUNCH_OPAQUE, {0, 2, 1}},
    {"rtLaunchSIMTKernelWithArgsArray", LIBRARY_RUNTIME, CALL_SIMT_LAUNCH, {0, SIMT_STREAM}},
    {"rtLaunchSIMTKernelWithHostArgs", LIBRARY_RUNTIME, CALL_SIMT_LAUNCH, {0, SIMT_STREAM}},
    {"rtKernelLaunchFwk", LIBRARY_RUNTIME, CALL_NAMED_LAUNCH, {0, 4, 0, 1, 2}},
    {"rtCpuKernelLaunchWithFlag", LIBRARY_RUNTIME, CALL_NAMED_LAUNCH_EX, {1, 5, 2, 3}},
    {"rtAicpuKernelLaunchExWithArgs", LIBRARY_RUNTIME, CALL_NAMED_LAUNCH_OPAQUE, {1, 5, 2}},
    {"rtAicpuKernelLaunchWithFlag", LIBRARY_RUNTIME, CALL_THREE_NAMES_LAUNCH_EX, {0, 4, 1, 2}},
    {"rtFftsPlusTaskLaunch", LIBRARY_RUNTIME, CALL_DESCRIPTOR_LAUNCH, {0, 1}},
    {"rtFftsPlusTaskLaunchWithFlag", LIBRARY_RUNTIME, CALL_DESCRIPTOR_LAUNCH, {0, 1}},
    {"rtFusionLaunch", LIBRARY_RUNTIME, CALL_DESCRIPTOR_LAUNCH, {0, 1}},
    {"rtModelExecute", LIBRARY_RUNTIME, CALL_GRAPH_LAUNCH, {0, 1}},
    {"rtsModelExecuteAsync", LIBRARY_RUNTIME, CALL_GRAPH_LAUNCH, {0, 1}},

    {"_ZN6at_npu6native9OpCommand8RunOpApiE*", LIBRARY_TORCH_NPU, CALL_ATEN_OPERATOR, {0}},
    {"_ZN6at_npu6native9OpCommand10RunOpApiV*", LIBRARY_TORCH_NPU, CALL_ATEN_OPERATOR, {0}},

    {"_Z19CommonOpExecutorRunPvmP13aclOpExecutorS_",
     LIBRARY_NNOPBASE,
     CALL_ACLNN_OPERATOR,
     {2, 0, 1, 3}},
    {"NnopbaseRunWithWorkspace", LIBRARY_NNOPBASE, CALL_ACLNN_OPERATOR, {0, 2, 3, 1}},
    {"_Z19InitL2Phase2ContextPKcP13aclOpExecutor", LIBRARY_NNOPBASE, CALL_ACLNN_NAME, {0}},

    {"_ZN3atb6Runner7ExecuteERNS_17RunnerVariantPackE", LIBRARY_ATB, CALL_ATB_RUNNER, {1}},
    {"_ZN3atb13OperationBase7ExecuteERKNS_11VariantPackEPhmPNS_7ContextE",
     LIBRARY_ATB,
     CALL_ATB_OPERATOR,
     {0, 2, 3}},
};

#define HOOKED_ENTRY (PROBE_EMIT_ENTRY | PROBE_HOOK_ENTRY)
#define LAUNCH_ACTIONS (HOOKED_ENTRY | PROBE_NOTE_CALLER)
#define WANTED_RESULT (PROBE_EMIT_RESULT | PROBE_RESULT_OPTIONAL)
#define GIVES_HANDLE (WANTED_RESULT | PROBE_READ_OUT)
#define OPERATOR_ACTIONS (HOOKED_ENTRY | PROBE_NOTE_FRAME)

/* x86-64 single-steps a return instruction, which costs more than a small operator does. */
#ifdef __aarch64__
#define CHEAP_END WANTED_RESULT
#else
#define CHEAP_END 0
#endif

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_STUB_LAUNCH)] = {5, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_STUB_LAUNCH_EX)] = {4, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_BINARY_LAUNCH_EX)] = {5, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_FUNCTION_LAUNCH)] = {5, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_FUNCTION_LAUNCH_EX)] = {4, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_FUNCTION_LAUNCH_OPAQUE)] = {3, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_SIMT_LAUNCH)] = {SIMT_STREAM ? 2 : 1, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_NAMED_LAUNCH)] = {5, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_NAMED_LAUNCH_EX)] = {4, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_NAMED_LAUNCH_OPAQUE)] = {3, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_THREE_NAMES_LAUNCH_EX)] = {4, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_DESCRIPTOR_LAUNCH)] = {2, LAUNCH_ACTIONS},
    [KIND_INDEX(CALL_GRAPH_LAUNCH)] = {2, LAUNCH_ACTIONS},

    [KIND_INDEX(CALL_BINARY_UNLOAD)] = {1, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_BINARY_LOAD)] = {2, GIVES_HANDLE | PROBE_HOOK_RESULT},
    [KIND_INDEX(CALL_STUB_REGISTER)] = {3, PROBE_EMIT_ENTRY | PROBE_READ_TEXT},
    [KIND_INDEX(CALL_FUNCTION_BY_NAME)] = {3, GIVES_HANDLE | PROBE_HOOK_RESULT},
    [KIND_INDEX(CALL_FUNCTION_BY_KEY)] = {3, GIVES_HANDLE},

    [KIND_INDEX(CALL_ATEN_OPERATOR)] = {1, OPERATOR_ACTIONS | CHEAP_END},
    [KIND_INDEX(CALL_ACLNN_NAME)] = {1, HOOKED_ENTRY},
    [KIND_INDEX(CALL_ACLNN_OPERATOR)] = {4, OPERATOR_ACTIONS | CHEAP_END},
    /* Its end is that of its blocks, and one call can run a whole layer. */
    [KIND_INDEX(CALL_ATB_OPERATOR)] = {3, OPERATOR_ACTIONS | WANTED_RESULT},
    [KIND_INDEX(CALL_ATB_RUNNER)] = {1, HOOKED_ENTRY},
};

const struct call_family launch_calls = {rows, COUNT_OF(rows), shapes};
