/* The entries and exits of the calls that --api times. They have no `row`. */
#include "record/decode_api.h"

#include "base/text.h"
#include "probe/api_choice.h"
#include "record/api_pairing.h"

struct caller {
    bool is_known, is_vendor;
    uint32_t stack; /* of this one frame; 0 until it is needed */
};

struct row_choice {
    bool is_known, is_timed;
};

struct api_state {
    struct api_pairing pairing;
    struct journal *journal;
    struct live_process *process;
    struct map callers; /* by return address */
    struct map rows;    /* struct row_choice, by the catalogue's row */
    uint32_t names[MAX_API_FUNCTIONS];
};

static int write_call(void *context, uint32_t tid, uint64_t time, const struct api_record *call)
{
    const struct api_state *state = context;
    struct record record = {RECORD_API_CALL, .tid = tid, .api = *call};

    record.api.start = journal_relative(state->journal, call->start);
    return journal_write(state->journal, state->process, time, &record);
}

static struct api_state *state_of(const struct call *call)
{
    struct api_state *state = decode_state(call->process, FAMILY_API);

    if (!state || state->journal)
        return state;
    state->pairing = (struct api_pairing){write_call, state};
    api_pairing_init(&state->pairing);
    state->journal = call->decoder->journal;
    state->process = call->process;
    state->callers = MAP_OF(struct caller);
    state->rows = MAP_OF(struct row_choice);
    return state;
}

static bool share_a_folder(const struct module *left, const struct module *right)
{
    size_t length = (size_t)(text_base_name(left->path) - left->path);

    return !strncmp(left->path, right->path, length) && !strchr(right->path + length, '/');
}

/* CANN has many libraries that call the runtime, and keeps them all beside it. */
static bool is_vendor_code(const struct live_process *process, uint64_t address)
{
    const struct mapping *caller = live_process_mapping_at(process, address - 1);

    if (!caller || !caller->module)
        return false;
    if (libraries[caller->module->library].has_api)
        return true;
    array_for_each (mapping, &process->mappings)
        if (mapping->module && mapping->module->library == LIBRARY_RUNTIME &&
            share_a_folder(mapping->module, caller->module))
            return true;
    return false;
}

static int read_caller(struct api_state *state, const struct call *call, struct api_entry *entry)
{
    struct caller *caller = map_ensure(&state->callers, entry->return_address);
    const struct decoder *decoder = call->decoder;

    if (!caller)
        return -1;
    if (!caller->is_known)
        *caller = (struct caller){true, is_vendor_code(call->process, entry->return_address)};
    entry->from_vendor = caller->is_vendor;
    if (call->event->flags & EVENT_STACK)
        return stack_table_unwind_caller(
            decoder->stack_table, call->process, call->event,
            python_frames_of(decoder->python_frames, call->process, call->event),
            &entry->call.stack);
    if (decoder->settings->stacks && !caller->stack &&
        stack_table_of_caller(decoder->stack_table, call->process, entry->return_address,
                              &caller->stack))
        return -1;
    entry->call.stack = caller->stack;
    return 0;
}

static void read_arguments(const struct api_prototype *prototype, const __u64 *args,
                           struct api_record *call)
{
    const uint8_t *has = prototype->arguments;
    uint64_t amount = has[API_ARG_AMOUNT] ? args[API_ARG_AMOUNT] : 0;
    uint32_t detail = (uint32_t)args[API_ARG_DETAIL];

    call->category = prototype->category;
    if (has[API_ARG_STREAM])
        call->stream = args[API_ARG_STREAM];
    if (call->category == API_COLLECTIVE) {
        call->count = amount;
        call->data_type = has[API_ARG_DETAIL] ? MIN(detail, DATA_TYPE_UNKNOWN) : DATA_TYPE_UNKNOWN;
        return;
    }
    call->bytes = has[API_ARG_ROWS] ? amount * args[API_ARG_ROWS] : amount;
    call->async = has[API_ARG_STREAM] && (call->category == API_COPY || call->category == API_SET);
    if (call->category == API_COPY)
        call->direction = api_copy_direction(prototype, detail);
    if (call->category == API_SET)
        call->value = detail;
}

static int decode_entry(struct api_state *state, const struct call *call)
{
    const struct probe_event *event = call->event;
    const struct api_function *function = api_function_of(event->row);
    uint32_t *name = &state->names[event->row - ROW_API_FIRST];

    if (!*name && journal_name(state->journal, function->name, name))
        return -1;
    struct api_entry entry = {
        .function = function,
        .call = {.name = *name, .start = event->time, .stream = STREAM_UNKNOWN},
        .caller_sp = event->args[CONTEXT_ARG],
        .return_address = event->args[CALLER_ARG],
        .losses = event->status,
    };
    if (function->prototype)
        read_arguments(function->prototype, event->args, &entry.call);
    return read_caller(state, call, &entry)
               ?: api_pairing_enter(&state->pairing, event->tid, &entry);
}

static int decode(const struct call *call)
{
    const struct probe_event *event = call->event;
    struct api_state *state = state_of(call);

    if (event->row != ROW_API_EXIT)
        return decode_entry(state, call);
    /* The journal lets no time go back, and a parent must take off what its child will show. */
    struct api_exit exit = {MAX(event->time, state->journal->start + state->journal->last_time),
                            event->args[CONTEXT_ARG], event->status,
                            (uint32_t)event->args[API_ARG_LOSSES]};
    return api_pairing_exit(&state->pairing, event->tid, &exit);
}

static uint64_t *correlation_of(struct record *record)
{
    switch (record->kind) {
    case RECORD_LAUNCH:
        return &record->launch.correlation;
    case RECORD_ALLOC:
    case RECORD_ALLOC_FAILED:
    case RECORD_FREE:
    case RECORD_FREE_FAILED:
        return record->memory.layer == LAYER_HAL || record->memory.layer == LAYER_RT_POOL
                   ? &record->memory.correlation
                   : NULL;
    default:
        return NULL;
    }
}

int api_correlate(const struct call *call, struct record *record)
{
    const struct probe_event *event = call->event;
    uint64_t *correlation = correlation_of(record);

    if (!correlation)
        return 0;
    struct api_state *state = state_of(call);
    struct row_choice *row = state ? map_ensure(&state->rows, event->row) : NULL;
    if (!row)
        return -1;
    if (!row->is_known)
        *row = (struct row_choice){true, api_choice_takes(call->row->symbol)};
    *correlation =
        row->is_timed ? api_pairing_claim(&state->pairing, event->tid, call->row->symbol,
                                          event->flags & EVENT_RESULT)
                      : api_pairing_innermost(&state->pairing, event->tid, stack_pointer_of(event));
    return 0;
}

int api_end_thread(const struct decoder *decoder, struct live_process *process, uint32_t tid,
                   uint64_t time)
{
    struct api_state *state = process->family_states[FAMILY_API];

    return state ? api_pairing_end_thread(&state->pairing, tid, time,
                                          programs_have_lost(decoder->stack_table->programs))
                 : 0;
}

static int settle(const struct decoder *decoder, struct live_process *process, void *opaque,
                  uint64_t time, bool is_last)
{
    struct api_state *state = opaque;

    (void)process;
    return is_last ? api_pairing_end_all(&state->pairing, time,
                                         programs_have_lost(decoder->stack_table->programs))
                   : 0;
}

static void release(void *opaque)
{
    struct api_state *state = opaque;

    api_pairing_free(&state->pairing);
    map_clear(&state->callers);
    map_clear(&state->rows);
}

const struct family_decoder api_decoder = {decode, sizeof(struct api_state), settle, release};
