/* Memory calls to the driver and the runtime. */
#include "calls/driver.h"
#include "record/driver_state.h"

#define HAL_OUT_OF_MEMORY 6
#define RT_OUT_OF_MEMORY 207001

static int32_t device_of(uint64_t flag, uint8_t space)
{
    if (space == HAL_SPACE_HOST || space == HAL_SPACE_HOST_UVA)
        return DEVICE_HOST;
    return space == HAL_SPACE_UNREAD ? DEVICE_UNKNOWN : (int32_t)(flag & HAL_DEVICE_MASK);
}

static struct memory_record hal_allocation(const struct probe_event *event, enum block_form form)
{
    uint64_t flag = event->args[2];
    uint8_t space = flag >> HAL_SPACE_SHIFT & HAL_SPACE_MASK;

    return (struct memory_record){
        .layer = LAYER_HAL,
        .form = form,
        .device = device_of(flag, space),
        .address = event->status ? 0 : event->args[0],
        .size = event->args[1],
        .status = event->status,
        .page = flag & HAL_GIANT_PAGES  ? PAGE_GIANT
                : flag & HAL_HUGE_PAGES ? PAGE_HUGE
                                        : PAGE_NORMAL,
        .space = space,
        .owner_module = (uint8_t)(flag >> HAL_MODULE_SHIFT),
    };
}

static int write_allocation(const struct call *call, const struct memory_record *memory)
{
    struct record record = {memory->status ? RECORD_ALLOC_FAILED : RECORD_ALLOC, .memory = *memory};

    return call_write(call, &record);
}

static int note_segment(struct segments *segments, const struct memory_record *memory)
{
    segments->made += memory->owner_module == HAL_MODULE_APP && memory->device != DEVICE_HOST;
    if (memory->form == FORM_HANDLE)
        return segments_hold_handle(segments, memory->address, memory->device);
    return segments_add(segments, memory->address, memory->size, memory->device);
}

static int decode_hal_allocation(const struct call *call, enum block_form form)
{
    struct driver_state *state = call->state;
    struct memory_record memory = hal_allocation(call->event, form);
    struct hal_request request;

    if (call_add_origin(call, memory.owner_module == HAL_MODULE_APP, &memory, &request) ||
        oom_hal_answered(call, &memory, memory.status == HAL_OUT_OF_MEMORY, request) ||
        write_allocation(call, &memory))
        return -1;
    return memory.status ? 0 : note_segment(&state->segments, &memory);
}

static int write_free(const struct call *call, struct memory_record memory)
{
    const struct probe_event *event = call->event;
    enum record_kind kind = event->flags & EVENT_RESULT ? RECORD_FREE_FAILED : RECORD_FREE;

    memory.address = event->args[0];
    memory.status = event->status;
    return call_write(call, &(struct record){kind, .memory = memory});
}

/* After a free that fails, the segment's device is no longer known. */
static int decode_hal_free(const struct call *call, enum block_form form)
{
    struct driver_state *state = call->state;

    if (!(call->event->flags & EVENT_RESULT)) {
        if (form == FORM_HANDLE)
            segments_release_handle(&state->segments, call->event->args[0]);
        else
            segments_remove(&state->segments, call->event->args[0]);
        oom_thread_freed(call);
    }
    return write_free(call, (struct memory_record){LAYER_HAL, .form = form});
}

/* The pool's calls name no device, but all the blocks of one stream are on the same. */
static int find_pool_device(const struct call *call, struct memory_record *memory)
{
    struct map *devices = &((struct driver_state *)call->state)->stream_devices;

    if (memory->status) {
        const int32_t *known = map_find(devices, memory->stream);
        memory->device = known ? *known : DEVICE_UNKNOWN;
        return 0;
    }
    if (!devices->slot_words)
        *devices = MAP_OF(int32_t);
    int32_t *kept = map_ensure(devices, memory->stream);
    if (!kept)
        return -1;
    memory->device = *kept = segments_device_at(call->process, memory->address);
    return 0;
}

static int decode_pool_allocation(const struct call *call)
{
    const struct probe_event *event = call->event;
    struct memory_record memory = {
        .layer = LAYER_RT_POOL,
        .address = event->status ? 0 : event->args[0],
        .size = event->args[1],
        .status = event->status,
        .stream = event->args[2],
    };

    if (find_pool_device(call, &memory) || call_add_origin(call, true, &memory, NULL) ||
        write_allocation(call, &memory))
        return -1;
    return event->status == RT_OUT_OF_MEMORY ? oom_allocation_failed(call, &memory) : 0;
}

static int decode_memory_info(const struct call *call)
{
    const __u64 *args = call->event->args;
    uint32_t device = (uint32_t)args[0];

    if (device >= MAX_DEVICES)
        return 0;
    struct record record = {RECORD_DEVICE_MEMORY,
                            .device_memory = {(int32_t)device, args[1], args[2]}};
    return call_write(call, &record) ?: oom_thread_asked_what_is_free(call, (int32_t)device);
}

static int decode(const struct call *call)
{
    switch (call->row->kind) {
    case CALL_HAL_ALLOC:
        return decode_hal_allocation(call, FORM_PLAIN);
    case CALL_HAL_CREATE:
        return decode_hal_allocation(call, FORM_HANDLE);
    case CALL_HAL_FREE:
        return decode_hal_free(call, FORM_PLAIN);
    case CALL_HAL_RELEASE:
        return decode_hal_free(call, FORM_HANDLE);
    case CALL_HAL_REGISTER:
    case CALL_RT_REGISTER:
        return decode_registration(call);
    case CALL_HAL_UNREGISTER:
    case CALL_RT_UNREGISTER:
        return decode_unregistration(call);
    case CALL_HAL_MEMORY_INFO:
        return decode_memory_info(call);
    case CALL_RT_POOL_ALLOC:
        return decode_pool_allocation(call);
    case CALL_RT_POOL_FREE:
        return write_free(call,
                          (struct memory_record){LAYER_RT_POOL, .stream = call->event->args[1]});
    case CALL_INIT:
        return call_write(call, &(struct record){RECORD_RUNTIME_INIT});
    case CALL_FINALIZE:
        return call_write(call, &(struct record){RECORD_RUNTIME_FINALIZE});
    default:
        return decode_virtual_call(call);
    }
}

static int settle(const struct decoder *decoder, struct live_process *process, void *state,
                  uint64_t time, bool is_last)
{
    return oom_settle(&((struct driver_state *)state)->oom, decoder->journal, process, time,
                      is_last);
}

static void release(void *opaque)
{
    struct driver_state *state = opaque;

    segments_free(&state->segments);
    oom_watch_free(&state->oom);
    array_free(&state->endings);
    map_clear(&state->stream_devices);
    map_clear(&state->registrations);
    map_clear(&state->unregistrations);
    map_clear(&state->entrances);
    map_clear(&state->names);
}

const struct family_decoder driver_decoder = {decode, sizeof(struct driver_state), settle, release};
