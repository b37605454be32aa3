/* Kernel launches and operators. */
#include "calls/launches.h"
#include "record/decode.h"

static int decode(const struct call *call)
{
    const __u64 *args = call->event->args;
    struct record record = {RECORD_LAUNCH, .launch = {.stream = args[1]}};
    char text[PROBE_TEXT_SIZE];

    if (call->row->kind == CALL_LAUNCH)
        record.launch = (struct launch_record){args[0], args[1], (uint32_t)args[2]};
    else if (call_text(call, text) && *text)
        record.launch.name = text;
    return call_write(call, &record);
}

const struct family_decoder launch_decoder = {decode};
