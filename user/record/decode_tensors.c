/* PyTorch's CPU allocator. */
#include "calls/tensors.h"
#include "record/decode.h"

static int decode(const struct call *call)
{
    const __u64 *args = call->event->args;
    struct record record = {RECORD_FREE,
                            .memory = {LAYER_TORCH_CPU, DEVICE_HOST, .address = args[0]}};

    if (!args[0]) /* an empty tensor has no memory */
        return 0;
    if (call->row->kind == CALL_TENSOR_DELETE)
        return call_write(call, &record);
    record.kind = RECORD_ALLOC;
    record.memory.size = args[1];
    return call_add_stack(call, &record.memory) ?: call_write(call, &record);
}

const struct family_decoder tensor_decoder = {decode};
