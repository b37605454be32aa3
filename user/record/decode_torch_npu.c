/* torch_npu's pools: their records, the allocator where those fail, and their errors. */
#include "calls/torch_npu.h"
#include "capture/facts.h"
#include "probe/pool_search.h"
#include "record/oom.h"
#include "record/pool_state.h"
#include "record/segments.h"

/* A route that misses this many calls, and more than one in this many, is given up. */
#define TOLERATED_GAPS 8

static int announce(struct journal *journal, struct live_process *process, struct pool_state *state,
                    const char *route)
{
    state->announced = route;
    return journal_write_fact(journal, process, FACT_POOL_ROUTE, route);
}

static int write_block(const struct call *call, unsigned user_device, struct record *record)
{
    struct pool_state *state = call->state;
    struct memory_record *memory = &record->memory;

    state->has_blocks |= memory->layer == LAYER_PTA;
    if (user_devices_resolve(&state->devices, call, user_device, memory->address, &memory->device))
        return -1;
    if (record->kind == RECORD_ALLOC && (call_add_stack(call, memory) || oom_pool_allocated(call)))
        return -1;
    return call_write(call, record);
}

/* Events that the ring lost leave the same trace, and are counted already. */
static int note_gap(const struct call *call)
{
    struct pool_state *state = call->state;

    if (programs_have_lost(call->decoder->stack_table->programs))
        return 0;
    if (++state->gap_count >= TOLERATED_GAPS &&
        state->gap_count * TOLERATED_GAPS > state->record_count)
        pool_give_up_report(state, "the records kept disagreeing with the pool's own totals");
    if (state->gap_count > 1)
        return 0;
    return journal_write_notice(call->decoder->journal, true,
                                "torch_npu's pool in process %d changed without a record that "
                                "could be read: its book lacks some calls",
                                call->process->pid);
}

static struct pool_usage usage_of(const struct probe_event *event)
{
    const __u64 *args = event->args;
    struct pool_usage usage = {.address = args[0],
                               .size = (int64_t)args[1],
                               .allocated = (int64_t)args[2],
                               .reserved = (int64_t)args[3],
                               .active = (int64_t)args[4],
                               .stream = args[5]};

    memcpy(&usage, &event->status, sizeof(event->status));
    return usage;
}

static int decode_report(const struct call *call)
{
    struct pool_state *state = call->state;
    struct pool_usage usage = usage_of(call->event);
    struct pool_reading reading;

    if (state->report == REPORT_FAILED)
        return 0;
    if (pool_records_read(&state->records, &usage, &reading))
        return -1;
    if (!reading.plausible && !state->record_count) {
        pool_give_up_report(state, "the function that was probed gets no records of a pool");
        state->report_is_noise = true;
        return 0;
    }
    state->record_count++;
    if (!reading.plausible)
        return note_gap(call);
    if (reading.record.memory.layer == LAYER_PTA) {
        if (state->report == REPORT_SILENT)
            return 0;
        state->report = REPORT_WORKS;
    }
    if (!state->announced && !pool_needs_allocator(state) &&
        announce(call->decoder->journal, call->process, state, pool_route_name(call->row->kind)))
        return -1;
    if (reading.follows_gap && note_gap(call))
        return -1;
    return reading.record.kind ? write_block(call, usage.user_device, &reading.record) : 0;
}

/* A block counts only if its free will be seen. A new deleter is asked for. */
static bool deleter_is_live(struct pool_state *state, uint64_t deleter, uint64_t time)
{
    uint64_t address = deleter - state->bias;

    for (const struct pool_probe *known = state->deleters;
         known < state->deleters + state->deleter_count; known++)
        if (known->address == address)
            return known->placing == PLACING_LIVE && known->live_at <= time;
    if (state->deleter_count < MAX_DELETERS)
        state->deleters[state->deleter_count++] = (struct pool_probe){address};
    return false;
}

static int announce_allocator(const struct call *call)
{
    struct pool_state *state = call->state;
    struct journal *journal = call->decoder->journal;

    if (state->announced == pool_route_name(CALL_POOL_ALLOCATE))
        return 0;
    return announce(journal, call->process, state, pool_route_name(CALL_POOL_ALLOCATE))
               ?: journal_write_notice(journal, true,
                                       "torch_npu's pool in process %d is traced through its "
                                       "allocator, because %s: sizes are those asked for, and its "
                                       "first blocks and those that are no tensor's are missing",
                                       call->process->pid, state->why_not_report);
}

static int remember_context(struct pool_state *state, uint64_t context, uint64_t address)
{
    if (context == address)
        return 0;
    if (!state->contexts.slot_words)
        state->contexts = MAP_OF(uint64_t);
    uint64_t *kept = map_ensure(&state->contexts, context);
    if (kept)
        *kept = address;
    return kept ? 0 : -1;
}

static int decode_allocate(const struct call *call)
{
    struct pool_state *state = call->state;
    const __u64 *args = call->event->args;
    uint8_t device_type = (uint8_t)args[ALLOCATE_DEVICE];
    uint8_t user_device = (uint8_t)(args[ALLOCATE_DEVICE] >> 8);
    struct record record = {RECORD_ALLOC, .memory = {.layer = LAYER_PTA,
                                                     .address = args[ALLOCATE_ADDRESS],
                                                     .size = args[ALLOCATE_SIZE],
                                                     .requested = args[ALLOCATE_SIZE]}};

    if (state->report == REPORT_WORKS || state->allocate.placing == PLACING_NONE ||
        *state->why_not_allocator)
        return 0;
    if (device_type != DEVICE_TYPE_NPU || user_device >= MAX_POOL_DEVICES) {
        pool_give_up_allocator(state, "what the allocator returns is no block of an NPU");
        return 0;
    }
    if (!record.memory.address)
        return 0;
    /* The block's record would have come before this. */
    if (!pool_needs_allocator(state)) {
        pool_give_up_report(state, "the report function is not called for its blocks");
        state->report = REPORT_SILENT;
    }
    if (!deleter_is_live(state, args[ALLOCATE_DELETER], call->event->time))
        return oom_pool_allocated(call);
    if (announce_allocator(call) ||
        remember_context(state, args[ALLOCATE_CONTEXT], record.memory.address))
        return -1;
    return write_block(call, user_device, &record);
}

static int decode_delete(const struct call *call)
{
    struct pool_state *state = call->state;
    uint64_t context = call->event->args[0];
    const uint64_t *address = map_find(&state->contexts, context);
    struct record record = {RECORD_FREE,
                            .memory = {LAYER_PTA, .address = address ? *address : context}};

    map_remove(&state->contexts, context);
    return context && state->announced == pool_route_name(CALL_POOL_ALLOCATE)
               ? call_write(call, &record)
               : 0;
}

/*
 * Two of three signs make a throw a pool's failure. Any one alone has another cause: the same error
 * thrown again, a job that looks at what is free, or a refusal outside the pool.
 */
static int decode_throw(const struct call *call)
{
    enum thrown_error error = call->event->status;
    struct memory_record memory = {error == THROWN_WORKSPACE_OOM ? LAYER_PTA_WORKSPACE : LAYER_PTA,
                                   DEVICE_UNKNOWN};

    if ((error != THROWN_OTHER) + oom_driver_refused(call) + oom_asked_what_is_free(call) < 2)
        return 0;
    if (error != THROWN_OTHER && call_add_stack(call, &memory))
        return -1;
    return oom_pool_failed(call, memory.layer, DEVICE_UNKNOWN, 0, memory.stack);
}

static int decode(const struct call *call)
{
    switch (call->row->kind) {
    case CALL_POOL_ALLOCATE:
        return decode_allocate(call);
    case CALL_POOL_DELETE:
        return decode_delete(call);
    case CALL_THROW:
        return decode_throw(call);
    default:
        return decode_report(call);
    }
}

/* A process that maps the library and takes no device memory, such as a launcher, has no route. */
static int settle(const struct decoder *decoder, struct live_process *process, void *own,
                  uint64_t time, bool is_last)
{
    static const char segments_only[] = ROUTE_SEGMENTS_ONLY;
    struct pool_state *state = own;
    bool exhausted = pool_needs_allocator(state) && *state->why_not_allocator;
    bool has_route = state->report == REPORT_WORKS ||
                     state->announced == pool_route_name(CALL_POOL_ALLOCATE) ||
                     (state->announced && !pool_needs_allocator(state));
    bool has_memory = state->deleter_count || state->has_blocks || segments_made(process);

    (void)time;
    if (state->announced == segments_only || !state->library ||
        !(exhausted || (is_last && !has_route && has_memory)))
        return 0;
    return announce(decoder->journal, process, state, segments_only)
               ?: journal_write_notice(
                      decoder->journal, state->has_blocks,
                      "the tensors of process %d are not visible, only the segments that "
                      "torch_npu's pool takes from the driver: %s, and %s",
                      process->pid,
                      pool_needs_allocator(state) ? state->why_not_report : "no record came",
                      *state->why_not_allocator ? state->why_not_allocator
                                                : "no block was seen at the allocator");
}

static void release(void *own)
{
    struct pool_state *state = own;

    pool_records_free(&state->records);
    map_clear(&state->contexts);
}

const struct family_decoder torch_npu_decoder = {decode, sizeof(struct pool_state), settle,
                                                 release};
