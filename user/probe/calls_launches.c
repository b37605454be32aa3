/* Kernel launches and operators. */
#include "calls/launches.h"
#include "probe/catalogue.h"

static const struct catalogue_row rows[] = {
    {"rtKernelLaunch", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 1}},
    {"rtKernelLaunchWithFlag", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 4, 1}},
    {"rtKernelLaunchWithFlagV2", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 4, 1}},
    {"rtKernelLaunchWithHandle", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 2}},
    {"rtKernelLaunchWithHandleV2", LIBRARY_RUNTIME, CALL_LAUNCH, {0, 5, 2}},
    /* rtKernelLaunchEx calls this one, so it has no row. */
    {"rtKernelLaunchFwk", LIBRARY_RUNTIME, CALL_NAMED_LAUNCH, {0, 4}},
};

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_LAUNCH)] = {3, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_NAMED_LAUNCH)] = {2, PROBE_EMIT_ENTRY | PROBE_READ_TEXT},
};

const struct call_family launch_calls = {rows, COUNT_OF(rows), shapes};
