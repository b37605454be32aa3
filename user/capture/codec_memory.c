/* The records of memory calls. */
#include "capture/codec_kinds.h"
#include "capture/codec_repeats.h"
#include "capture/codec_values.h"

/* In a call's head. */
#define LAYER_MASK 0xf
#define FORM_SHIFT 8
#define FORM_MASK 3

/* A repeat of the call makes the same change again. */
static uint64_t code_change(struct codec *codec, uint64_t value, uint64_t *base, uint64_t *change)
{
    uint64_t before = *base;

    value = code_difference(codec, value, base);
    *change = value - before;
    return value;
}

static void code_changes(struct codec *codec, struct memory_record *call, uint64_t head)
{
    struct process_bases *bases = bases_of(codec);
    struct layer_bases *layer = &bases->layers[call->layer];
    struct pool_totals *totals = &call->totals;
    __auto_type changes = &codec->spelling.changes;

    call->address = code_change(codec, call->address, &layer->address, &changes->address);
    codec->spelling.tail = codec->next;
    if (head & HAS_TOTALS) {
        totals->allocated =
            code_change(codec, totals->allocated, &layer->allocated, &changes->allocated);
        totals->reserved =
            code_change(codec, totals->reserved, &layer->reserved, &changes->reserved);
        totals->active = code_change(codec, totals->active, &layer->active, &changes->active);
    }
    if (head & HAS_STREAM)
        call->stream = code_change(codec, call->stream, &bases->stream, &changes->stream);
    if (head & HAS_CORRELATION)
        call->correlation = code_change(codec, call->correlation, &codec->previous.correlation,
                                        &changes->correlation);
}

/* Gives whether the call has an origin. */
static bool code_call(struct codec *codec, struct memory_record *call, bool has_origin)
{
    uint64_t head = MIN((unsigned)call->layer, LAYER_MASK) | (uint64_t)call->form << FORM_SHIFT |
                    (call->totals.known ? HAS_TOTALS : 0) | (has_origin ? HAS_ORIGIN : 0) |
                    (call->stream ? HAS_STREAM : 0) | (call->awaits_stream ? AWAITS_STREAM : 0) |
                    (call->correlation ? HAS_CORRELATION : 0) | (call->dump_id ? HAS_DUMP_ID : 0);

    if (call->form > FORM_MAPPED)
        refuse(codec, "an unknown form");
    head = code_up_to(codec, head, 2 * HAS_DUMP_ID - 1, "an unknown form");
    if ((head & LAYER_MASK) >= LAYER_COUNT)
        head = refuse(codec, "an unknown layer");
    call->layer = head & LAYER_MASK;
    call->form = head >> FORM_SHIFT & FORM_MASK;
    call->awaits_stream = head & AWAITS_STREAM;
    call->totals.known = head & HAS_TOTALS;
    codec->spelling.head = (uint32_t)head;
    code_changes(codec, call, head);
    if (head & HAS_DUMP_ID)
        call->dump_id = code_u64(codec, call->dump_id);
    return head & HAS_ORIGIN;
}

void code_free(struct codec *codec, struct record *record)
{
    struct memory_record *call = &record->memory;

    if (code_call(codec, call, call->stack))
        call->stack = code_stack_id(codec, call->stack);
    if (call->totals.known)
        call->device = code_device(codec, call->device);
    if (call->form == FORM_MAPPED || call->totals.known)
        call->size = code_u64(codec, call->size);
}

void code_failed_free(struct codec *codec, struct record *record)
{
    code_free(codec, record);
    record->memory.status = code_u32(codec, record->memory.status);
}

/* One number says why there is no stack, and at what odds one was drawn. */
static void code_stack_fate(struct codec *codec, struct memory_record *call)
{
    uint64_t fate = call->stack_lost | call->unsampled << 1 | (uint64_t)call->stack_odds << 2;

    fate = code_up_to(codec, fate, MAX_STACK_ODDS << 2 | 1, "odds out of range");
    call->stack_lost = fate & 1;
    call->unsampled = fate & 2;
    call->stack_odds = (uint8_t)(fate >> 2);
    if (fate > 1 && (call->form != FORM_PLAIN || (call->unsampled && (fate != 2 || call->stack))))
        refuse(codec, "a draw that cannot have been made");
}

void code_allocation(struct codec *codec, struct record *record)
{
    struct memory_record *call = &record->memory;

    if (code_call(codec, call, call->api || call->owner || call->requested)) {
        call->api = code_name(codec, call->api);
        call->owner = code_name(codec, call->owner);
        call->requested = code_u64(codec, call->requested);
    }
    call->device = code_device(codec, call->device);
    call->size = code_u64(codec, call->size);
    call->stack = code_stack_id(codec, call->stack);
    code_stack_fate(codec, call);
    if (call->layer != LAYER_HAL)
        return;
    call->page = code_up_to(codec, call->page, PAGE_GIANT, "an unknown page type");
    call->space = code_u8(codec, call->space);
    call->owner_module = code_u8(codec, call->owner_module);
}

void code_failed_allocation(struct codec *codec, struct record *record)
{
    code_allocation(codec, record);
    record->memory.status = code_u32(codec, record->memory.status);
}

void code_virtual(struct codec *codec, struct record *record)
{
    struct virtual_record *call = &record->virtual_memory;

    call->call = code_up_to(codec, call->call, VIRTUAL_CALL_COUNT - 1, "an unknown call");
    call->device = code_device(codec, call->device);
    call->address = code_u64(codec, call->address);
    call->size = code_u64(codec, call->size);
    call->handle = code_u64(codec, call->handle);
    call->stack = code_stack_id(codec, call->stack);
}

void code_oom(struct codec *codec, struct record *record)
{
    struct oom_record *oom = &record->oom;

    oom->layer = code_up_to(codec, oom->layer, LAYER_COUNT - 1, "an unknown layer");
    oom->device = code_device(codec, oom->device);
    oom->size = code_u64(codec, oom->size);
    oom->size_is_segment = code_bool(codec, oom->size_is_segment);
    oom->failed_at = code_earlier_time(codec, oom->failed_at, record->time);
    oom->stack = code_stack_id(codec, oom->stack);
    oom->api = code_name(codec, oom->api);
    oom->owner_module = code_u8(codec, oom->owner_module);
}

void code_device_memory(struct codec *codec, struct record *record)
{
    struct device_memory_record *memory = &record->device_memory;

    memory->device = code_device(codec, memory->device);
    memory->total = code_u64(codec, memory->total);
    memory->free = code_u64(codec, memory->free);
}
