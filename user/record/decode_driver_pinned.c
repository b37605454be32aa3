/*
 * Host memory that existed before it was pinned. It is one block, from its first registration to
 * the end of its last, whether the runtime, the HAL or both hear of it.
 */
#include "calls/driver.h"
#include "record/driver_state.h"

/* halHostRegister names none. */
#define UNKNOWN_MODULE UINT8_MAX

/* halHostRegister's other kinds are for the driver's own blocks, device memory and I/O ranges. */
enum {
    REGISTER_HOST = 0,
    REGISTER_HOST_THROUGH_PCIE = 3,
    REGISTER_HOST_FOR_DMA = 5,
};

struct registration {
    uint32_t in_hal; /* once for each device; 0 if only the runtime knows of it */
    bool is_block;   /* its bytes are in no other block */
};

struct unregistration {
    uint64_t address;
    uint16_t kind;
    bool was_known, freed;
    struct registration before;
};

static struct driver_state *prepared_state(const struct call *call)
{
    struct driver_state *state = call->state;

    if (!state->registrations.slot_words) {
        state->registrations = MAP_OF(struct registration);
        state->unregistrations = MAP_OF(struct unregistration);
    }
    return state;
}

static bool pins_new_memory(const struct call *call)
{
    uint8_t kind = (uint8_t)call->event->args[2];
    bool on_host = call->row->kind == CALL_RT_REGISTER || kind == REGISTER_HOST ||
                   kind == REGISTER_HOST_THROUGH_PCIE || kind == REGISTER_HOST_FOR_DMA;

    return on_host && segments_device_at(call->process, call->event->args[0]) == DEVICE_UNKNOWN;
}

static struct memory_record block_of(const struct probe_event *event)
{
    return (struct memory_record){
        .layer = LAYER_HAL,
        .form = FORM_REGISTERED,
        .device = DEVICE_HOST,
        .address = event->args[0],
        .status = event->status,
        .space = HAL_SPACE_HOST,
    };
}

int decode_registration(const struct call *call)
{
    struct map *registrations = &prepared_state(call)->registrations;
    const struct probe_event *event = call->event;

    if (event->status)
        return 0;
    bool is_first = !map_find(registrations, event->args[0]);
    struct registration *registration = map_ensure(registrations, event->args[0]);
    if (!registration)
        return -1;
    registration->in_hal += call->row->kind == CALL_HAL_REGISTER;
    if (!is_first || !pins_new_memory(call))
        return 0;
    registration->is_block = true;

    struct record record = {RECORD_ALLOC, .memory = block_of(event)};
    record.memory.size = event->args[1];
    if (call_add_origin(call, true, &record.memory, NULL))
        return -1;
    bool is_jobs_own = record.memory.api || call->row->kind == CALL_RT_REGISTER;
    record.memory.owner_module = is_jobs_own ? HAL_MODULE_APP : UNKNOWN_MODULE;
    return call_write(call, &record);
}

static int take_back(const struct call *call, struct driver_state *state)
{
    struct unregistration *found = map_find(&state->unregistrations, call->event->tid);

    if (!found || found->kind != call->row->kind || found->address != call->event->args[0])
        return 0;
    struct unregistration last = *found;
    map_remove(&state->unregistrations, call->event->tid);
    if (last.was_known) {
        struct registration *registration = map_ensure(&state->registrations, last.address);
        if (!registration)
            return -1;
        *registration = last.before;
    }
    struct record record = {RECORD_FREE_FAILED, .memory = block_of(call->event)};
    return last.freed ? call_write(call, &record) : 0;
}

int decode_unregistration(const struct call *call)
{
    struct driver_state *state = prepared_state(call);
    const struct probe_event *event = call->event;

    if (event->flags & EVENT_RESULT)
        return take_back(call, state);
    struct unregistration *last = map_ensure(&state->unregistrations, event->tid);
    if (!last)
        return -1;
    struct registration *known = map_find(&state->registrations, event->args[0]);
    *last = (struct unregistration){event->args[0], call->row->kind, .was_known = known};
    if (known)
        last->before = *known;
    /* The HAL speaks for whatever it may know of. */
    if (call->row->kind == CALL_RT_UNREGISTER && (!known || known->in_hal))
        return 0;
    if (known && known->in_hal > 1) {
        known->in_hal--;
        return 0;
    }
    last->freed = !known || known->is_block;
    map_remove(&state->registrations, event->args[0]);
    return last->freed ? call_write(call, &(struct record){RECORD_FREE, .memory = block_of(event)})
                       : 0;
}
