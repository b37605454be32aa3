/*
 * Reserved addresses, mappings, and memory that other processes own. Only successes are recorded,
 * so an ending waits for its result, unless another thread is given its addresses first.
 */
#include "calls/driver.h"
#include "record/driver_state.h"

static int finish_ending(const struct call *call, size_t index, bool succeeded)
{
    struct driver_state *state = call->state;
    struct open_ending ending = state->endings.items[index];
    struct record record = {RECORD_VIRTUAL, .tid = ending.tid, .virtual_memory = ending.record};

    state->endings.items[index] = state->endings.items[--state->endings.count];
    if (!succeeded)
        return 0;
    if (ending.record.call == VIRTUAL_UNMAP)
        segments_remove(&state->segments, ending.record.address);
    return journal_write(call->decoder->journal, call->process, call->event->time, &record);
}

static int decode_ending(const struct call *call, enum virtual_call kind)
{
    struct driver_state *state = call->state;
    const struct probe_event *event = call->event;
    bool is_result = event->flags & EVENT_RESULT;

    for (size_t i = state->endings.count; i-- > 0;) {
        const struct open_ending *open = &state->endings.items[i];
        if (open->tid == event->tid && open->record.call == kind &&
            finish_ending(call, i,
                          is_result && !event->status && open->record.address == event->args[0]))
            return -1;
    }
    if (is_result)
        return 0;
    struct memory_record origin = {.device = segments_device_at(call->process, event->args[0])};
    if (kind == VIRTUAL_UNMAP && call_add_stack(call, &origin))
        return -1;
    struct virtual_record record = {kind, DEVICE_UNKNOWN, event->args[0], .stack = origin.stack};
    return array_push(&state->endings, (struct open_ending){event->tid, record});
}

/* Addresses that are given out again prove that the call that ended them has succeeded. */
static int finish_endings_under(const struct call *call, enum virtual_call kind,
                                const struct virtual_record *start)
{
    struct driver_state *state = call->state;

    for (size_t i = state->endings.count; i-- > 0;) {
        const struct open_ending *open = &state->endings.items[i];
        if (open->record.call == kind &&
            open->record.address - start->address < MAX(start->size, 1) &&
            finish_ending(call, i, true))
            return -1;
    }
    return 0;
}

/* `device` says whether --device wants its stack. */
static int write_start(const struct call *call, struct virtual_record start, int32_t device)
{
    struct memory_record origin = {.device = device};

    if (call_add_stack(call, &origin))
        return -1;
    start.stack = origin.stack;
    return call_write(call, &(struct record){RECORD_VIRTUAL, .virtual_memory = start});
}

static int start_range(const struct call *call, struct virtual_record start,
                       enum virtual_call ending)
{
    return finish_endings_under(call, ending, &start) ?: write_start(call, start, DEVICE_UNKNOWN);
}

static int start_mapping(const struct call *call, struct virtual_record start)
{
    struct segments *segments = &((struct driver_state *)call->state)->segments;
    int32_t device = segments_device_of_handle(segments, start.handle);

    if (finish_endings_under(call, VIRTUAL_UNMAP, &start) ||
        segments_add(segments, start.address, start.size, device))
        return -1;
    return write_start(call, start, device);
}

static int start_handle(const struct call *call, struct virtual_record start, int32_t device)
{
    struct segments *segments = &((struct driver_state *)call->state)->segments;

    return segments_hold_handle(segments, start.handle, device) ?: write_start(call, start, device);
}

static int decode_start(const struct call *call)
{
    const __u64 *args = call->event->args;
    struct virtual_record start;

    switch (call->row->kind) {
    case CALL_HAL_RESERVE:
        start = (struct virtual_record){VIRTUAL_RESERVE, DEVICE_UNKNOWN, args[0], args[1]};
        return start_range(call, start, VIRTUAL_UNRESERVE);
    case CALL_HAL_IPC_OPEN:
        start = (struct virtual_record){VIRTUAL_IPC_OPEN, DEVICE_UNKNOWN, args[0]};
        return start_range(call, start, VIRTUAL_IPC_CLOSE);
    case CALL_HAL_MAP:
        start = (struct virtual_record){VIRTUAL_MAP, DEVICE_UNKNOWN, args[0], args[1], args[2]};
        return start_mapping(call, start);
    case CALL_HAL_RETAIN:
        start = (struct virtual_record){VIRTUAL_RETAIN, DEVICE_UNKNOWN, args[1], .handle = args[0]};
        return start_handle(call, start, segments_device_at(call->process, start.address));
    default:
        start = (struct virtual_record){VIRTUAL_IMPORT, DEVICE_UNKNOWN, .handle = args[0]};
        if ((uint32_t)args[1] < MAX_DEVICES)
            start.device = (int32_t)args[1];
        return start_handle(call, start, start.device);
    }
}

int decode_virtual_call(const struct call *call)
{
    switch (call->row->kind) {
    case CALL_HAL_UNRESERVE:
        return decode_ending(call, VIRTUAL_UNRESERVE);
    case CALL_HAL_UNMAP:
        return decode_ending(call, VIRTUAL_UNMAP);
    case CALL_HAL_IPC_CLOSE:
        return decode_ending(call, VIRTUAL_IPC_CLOSE);
    default:
        return call->event->status ? 0 : decode_start(call);
    }
}
