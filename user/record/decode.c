#include "record/decode.h"

#include "base/error.h"
#include "calls/api.h"
#include "record/decode_api.h"
#include "stack_draw.h"

#include <stdio.h>

typedef ARRAY(char) peeked_bytes;

static const struct family_decoder *const families[FAMILY_COUNT] = {
    [FAMILY_DRIVER] = &driver_decoder,
    [FAMILY_TENSORS] = &tensor_decoder,
    [FAMILY_MARKS] = &mark_decoder,
    [FAMILY_LAUNCHES] = &launch_decoder,
    [FAMILY_TORCH_NPU] = &torch_npu_decoder,
    [FAMILY_FRAMEWORKS] = &framework_decoder,
    [FAMILY_CUSTOM] = &custom_decoder,
    [FAMILY_HEAP] = &heap_decoder,
    [FAMILY_API] = &api_decoder,
};

static int unwind(const struct call *call, uint32_t *stack)
{
    const struct decoder *decoder = call->decoder;
    const struct python_stack *python =
        python_frames_of(decoder->python_frames, call->process, call->event);

    return stack_table_unwind(decoder->stack_table, call->process, call->event, python, stack);
}

int call_write(const struct call *call, struct record *record)
{
    __u16 with_stack = EVENT_FREE_STACK | EVENT_STACK;

    if (record->kind == RECORD_FREE && (call->event->flags & with_stack) == with_stack &&
        unwind(call, &record->memory.stack))
        return -1;
    if (call->decoder->times_calls && api_correlate(call, record))
        return -1;
    record->tid = call->event->tid;
    return journal_write(call->decoder->journal, call->process, call->event->time, record);
}

int call_add_stack(const struct call *call, struct memory_record *memory)
{
    const struct decoder *decoder = call->decoder;

    if (!decoder->settings->stacks || !device_set_has(&decoder->settings->devices, memory->device))
        return 0;
    memory->unsampled = call->event->flags & EVENT_UNSAMPLED;
    if (memory->unsampled)
        return 0;
    if (decoder->extras->sample_bytes)
        memory->stack_odds = (uint8_t)__builtin_popcount(
            draw_mask(decoder->extras->sample_bytes, drawn_size(call->event, call->row->kind)));
    if (call->event->flags & EVENT_STACK && unwind(call, &memory->stack))
        return -1;
    memory->stack_lost = !memory->stack;
    return 0;
}

/* The string that follows an event, and the most bytes that it can have. */
static const char *text_of(const struct live_process *process, const struct probe_event *event,
                           size_t *size)
{
    *size = PROBE_TEXT_SIZE;
    if (event->flags & EVENT_TEXT)
        return (const char *)(event + 1);
    /* A probe cannot fault a page in, and nothing else may ever have read this constant. */
    return event->flags & EVENT_TEXT_UNREAD
               ? live_process_constant_at(process, event->args[0], size)
               : NULL;
}

const char *call_text(const struct call *call, char text[static PROBE_TEXT_SIZE])
{
    size_t size;

    if (call_shape_of(call->row)->actions & PROBE_READ_MESSAGE)
        return python_text_of(call->process, call->event, text, PROBE_TEXT_SIZE) ? text : NULL;
    const char *source = text_of(call->process, call->event, &size);
    if (!source)
        return NULL;
    if (snprintf(text, PROBE_TEXT_SIZE, "%.*s", (int)MIN(size, PROBE_TEXT_SIZE), source) >=
        PROBE_TEXT_SIZE - 1)
        memcpy(text + PROBE_TEXT_SIZE - sizeof("..."), "...", sizeof("..."));
    return text;
}

/* A NUL is kept after the bytes, so that a text can be used where it lies. */
static int keep_peek(struct live_process *process, const struct probe_event *event)
{
    const char *bytes = (const char *)(event + 1);
    size_t size = event->status;

    if (!process->peeks.slot_words)
        process->peeks = MAP_OF(peeked_bytes);
    peeked_bytes *kept = map_ensure(&process->peeks, pack_pair(event->tid, event->args[1]));
    if (!kept)
        return -1;
    kept->count = 0;
    if (!(event->flags & EVENT_OBJECT)) {
        bytes = size ? NULL : text_of(process, event, &size);
        if (!bytes)
            return 0;
        size = strnlen(bytes, MIN(size, PROBE_TEXT_SIZE));
    }
    if (array_reserve(kept, size + 1))
        return -1;
    memcpy(kept->items, bytes, size);
    kept->items[size] = '\0';
    kept->count = size + 1;
    return 0;
}

const void *call_peek(const struct call *call, unsigned slot, size_t *size)
{
    const peeked_bytes *kept =
        call->event->flags & EVENT_PEEKED(slot)
            ? map_find(&call->process->peeks, pack_pair(call->event->tid, slot))
            : NULL;

    *size = kept && kept->count ? kept->count - 1 : 0;
    return kept && kept->count ? kept->items : NULL;
}

void *decode_state(struct live_process *process, enum call_family_id family)
{
    void **state = &process->family_states[family];

    if (!*state && !(*state = calloc(1, families[family]->state_size ?: 1)))
        fail_no_memory();
    return *state;
}

int decode_event(const struct decoder *decoder, struct live_process *process,
                 const struct probe_event *event)
{
    if (event->row == ROW_PEEK)
        return keep_peek(process, event);

    const struct catalogue_row *row = event->row < ROW_API_FIRST ? &catalogue[event->row] : NULL;
    enum call_family_id family = row ? KIND_FAMILY(row->kind) : FAMILY_API;
    struct call call = {decoder, process, event, row, decode_state(process, family)};
    return call.state ? families[family]->decode(&call) : -1;
}

int decode_settle(const struct decoder *decoder, struct live_process *process, uint64_t time,
                  bool is_last)
{
    for (size_t id = 0; id < FAMILY_COUNT; id++)
        if (process->family_states[id] && families[id]->settle &&
            families[id]->settle(decoder, process, process->family_states[id], time, is_last))
            return -1;
    return 0;
}

void decode_forget(struct live_process *process)
{
    peeked_bytes *kept;

    for (size_t id = 0; id < FAMILY_COUNT; id++) {
        if (process->family_states[id] && families[id]->release)
            families[id]->release(process->family_states[id]);
        free(process->family_states[id]);
        process->family_states[id] = NULL;
    }
    map_for_each (kept, &process->peeks)
        array_free(kept);
    map_clear(&process->peeks);
}
