/* PyTorch's CPU allocator. */
#include "calls/tensors.h"
#include "probe/catalogue.h"

static const struct catalogue_row rows[] = {
    {"_ZN3c1025ProfiledCPUMemoryReporter6DeleteEPv", LIBRARY_C10, CALL_TENSOR_DELETE, {1}, true},
    {"_ZN3c1025ProfiledCPUMemoryReporter3NewEPvm", LIBRARY_C10, CALL_TENSOR_NEW, {1, 2}, true},
};

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_TENSOR_NEW)] = {2, PROBE_EMIT_ENTRY | PROBE_STACKS},
    [KIND_INDEX(CALL_TENSOR_DELETE)] = {1, PROBE_EMIT_ENTRY | PROBE_FREE_STACKS},
};

const struct call_family tensor_calls = {rows, COUNT_OF(rows), shapes};
