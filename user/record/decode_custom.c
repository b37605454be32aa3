/* Allocators that --probe describes. */
#include "calls/custom.h"
#include "probe/custom_probe.h"
#include "record/oom.h"
#include "record/segments.h"
#include "record/user_devices.h"

struct custom_state {
    struct user_devices devices;
    bool bad_device_noted, bad_size_noted;
};

/* No address space is larger. */
#define MAX_SIZE (UINT64_C(1) << 48)

static bool has(const struct custom_function *function, enum custom_argument argument)
{
    return function->given >> argument & 1;
}

static int note_once(const struct call *call, bool *noted, bool hides_events, const char *what)
{
    if (*noted)
        return 0;
    *noted = true;
    return journal_write_notice(call->decoder->journal, hides_events,
                                "--probe: process %d called %s with %s; check the order of its "
                                "arguments",
                                call->process->pid, call->row->symbol, what);
}

static int find_device(const struct call *call, const struct custom_function *function,
                       struct memory_record *memory)
{
    struct custom_state *state = call->state;
    int32_t user_id = (int32_t)call->event->args[CUSTOM_DEVICE];

    memory->device = segments_device_at(call->process, memory->address);
    if (!has(function, CUSTOM_DEVICE) || memory->device == DEVICE_HOST)
        return 0;
    if (user_id < -1 || user_id >= MAX_USER_DEVICES)
        return note_once(call, &state->bad_device_noted, false, "a device that cannot exist");
    int32_t named = DEVICE_HOST;
    if (user_id >= 0 &&
        user_devices_resolve(&state->devices, call, (unsigned)user_id, memory->address, &named))
        return -1;
    /* The segment is sure even if the argument is no device at all. */
    if (memory->device == DEVICE_UNKNOWN)
        memory->device = named;
    return 0;
}

static int decode_allocation(const struct call *call, const struct custom_function *function)
{
    const struct probe_event *event = call->event;
    struct custom_state *state = call->state;
    uint64_t address = event->args[call->row->kind == CALL_CUSTOM_ALLOC ? RESULT_ARG : 0];
    struct record record = {
        .memory = {
            .layer = LAYER_CUSTOM,
            .address = event->status ? 0 : address,
            .size = event->args[CUSTOM_SIZE],
            .status = event->status,
            .stream = has(function, CUSTOM_STREAM) ? event->args[CUSTOM_STREAM] : 0,
        }};
    struct memory_record *memory = &record.memory;

    if (!memory->address && !memory->size && !memory->status)
        return 0;
    if (memory->address && memory->size >= MAX_SIZE)
        return note_once(call, &state->bad_size_noted, true, "a size that no block can have");
    record.kind = memory->address ? RECORD_ALLOC : RECORD_ALLOC_FAILED;
    if (find_device(call, function, memory) || call_add_stack(call, memory) ||
        journal_name(call->decoder->journal, call->row->symbol, &memory->api) ||
        call_write(call, &record))
        return -1;
    /* Only a block of a device can make up for what the driver has refused. */
    if (memory->address)
        return memory->device >= 0 ? oom_pool_allocated(call) : 0;
    /* A failure can have other causes than a lack of memory. */
    return oom_driver_refused(call)
               ? oom_pool_failed(call, LAYER_CUSTOM, DEVICE_UNKNOWN, memory->size, memory->stack)
               : 0;
}

static int decode(const struct call *call)
{
    const struct custom_function *function = custom_alloc_of(call->row);
    const struct probe_event *event = call->event;
    struct record record = {
        .kind = event->flags & EVENT_RESULT ? RECORD_FREE_FAILED : RECORD_FREE,
        .memory = {LAYER_CUSTOM, .address = event->args[CUSTOM_ADDRESS], .status = event->status},
    };

    if (function)
        return decode_allocation(call, function);
    return record.memory.address ? call_write(call, &record) : 0;
}

const struct family_decoder custom_decoder = {decode, sizeof(struct custom_state)};
