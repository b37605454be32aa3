/* Memory calls to the driver and the runtime. */
#include "calls/driver.h"
#include "record/driver_state.h"

#define HAL_SPACE_HOST 2
#define HAL_SPACE_HOST_UVA 6

static uint64_t bit_field(uint64_t word, unsigned first, unsigned width)
{
    return word >> first & ((UINT64_C(1) << width) - 1);
}

static struct memory_record hal_allocation(const struct probe_event *event)
{
    uint64_t flag = event->args[2];
    uint8_t space = (uint8_t)bit_field(flag, 10, 4);
    bool on_host = space == HAL_SPACE_HOST || space == HAL_SPACE_HOST_UVA;

    return (struct memory_record){
        .layer = LAYER_HAL,
        .device = on_host ? DEVICE_HOST : (int32_t)bit_field(flag, 0, 10),
        .address = event->status ? 0 : event->args[0],
        .size = event->args[1],
        .status = event->status,
        .page = bit_field(flag, 31, 1)   ? PAGE_GIANT
                : bit_field(flag, 17, 1) ? PAGE_HUGE
                                         : PAGE_NORMAL,
        .space = space,
        .owner_module = (uint8_t)bit_field(flag, 56, 8),
    };
}

static int decode(const struct call *call)
{
    const struct probe_event *event = call->event;
    struct record record = {0};

    switch (call->row->kind) {
    case CALL_HAL_ALLOC:
        record.kind = event->status ? RECORD_ALLOC_FAILED : RECORD_ALLOC;
        record.memory = hal_allocation(event);
        return call_add_stack(call, &record.memory) ?: call_write(call, &record);
    case CALL_HAL_FREE:
        record.kind = event->flags & EVENT_RESULT ? RECORD_FREE_FAILED : RECORD_FREE;
        record.memory =
            (struct memory_record){LAYER_HAL, .address = event->args[0], .status = event->status};
        break;
    default:
        record.kind = call->row->kind == CALL_INIT ? RECORD_RUNTIME_INIT : RECORD_RUNTIME_FINALIZE;
    }
    return call_write(call, &record);
}

const struct family_decoder driver_decoder = {decode, sizeof(struct driver_state)};
