#include "record/oom.h"

#include "record/driver_state.h"

#define MAX_CALLS_IN_REQUEST 4
#define MAX_POOL_TRIES 3
/* How long a retry may take to come. A pool first waits for the device to finish its work. */
#define PATIENCE_NS (2 * NS_PER_SECOND)
#define POOL_PATIENCE_NS (60 * NS_PER_SECOND)
/* Between asking what is free and throwing, a pool only builds its message. */
#define QUESTION_LIFE_NS NS_PER_SECOND

/* A thread's latest refused requests, all for the same size on the same device. */
struct trouble {
    struct oom_record refused[MAX_POOL_TRIES];
    unsigned count;
    unsigned calls, tries; /* in the last try, and in the last request */
    bool wanted_only_huge_pages;
    struct hal_request request;
    bool freed_since;
    uint64_t active_at;
    uint64_t asked_at; /* what is free; 0 if it has allocated since */
    int32_t asked_device;
};

static struct oom_watch *watch_of(const struct call *call)
{
    struct driver_state *state = call->process->family_states[FAMILY_DRIVER];

    return state ? &state->oom : NULL;
}

static struct trouble *find_trouble(const struct call *call)
{
    struct oom_watch *watch = watch_of(call);

    return watch ? map_find(&watch->threads, call->event->tid) : NULL;
}

static struct trouble *ensure_trouble(const struct call *call)
{
    struct oom_watch *watch = watch_of(call);

    if (!watch->threads.slot_words)
        watch->threads = MAP_OF(struct trouble);
    return map_ensure(&watch->threads, call->event->tid);
}

static int write_oldest(struct trouble *trouble, unsigned count, struct journal *journal,
                        struct live_process *process)
{
    for (unsigned i = 0; i < count; i++) {
        struct record record = {RECORD_OOM, .tid = (uint32_t)map_key_of(trouble),
                                .oom = trouble->refused[i]};
        if (journal_write(journal, process, 0, &record))
            return -1;
    }
    trouble->count -= count;
    memmove(trouble->refused, trouble->refused + count, trouble->count * sizeof(*trouble->refused));
    return 0;
}

static int write_all(struct trouble *trouble, const struct call *call)
{
    return write_oldest(trouble, trouble->count, call->decoder->journal, call->process);
}

static bool is_pool(enum asker asker)
{
    return asker == ASKER_POOL || asker == ASKER_OPEN_POOL;
}

static bool is_waiting(const struct trouble *trouble, uint64_t time)
{
    bool may_retry_late = is_pool(trouble->request.asker) && !trouble->asked_at;

    return trouble->count &&
           time <= trouble->active_at + (may_retry_late ? POOL_PATIENCE_NS : PATIENCE_NS);
}

static bool has_just_asked(const struct trouble *trouble, uint64_t time)
{
    return trouble->asked_at && time <= trouble->asked_at + QUESTION_LIFE_NS;
}

/* Whether the refusals can be those of the pool that speaks now. */
static bool may_be_pools(const struct trouble *trouble, const struct call *call)
{
    unsigned family = KIND_FAMILY(call->row->kind);
    enum asker asker = trouble->request.asker;

    if (!is_waiting(trouble, call->event->time))
        return false;
    if (family == FAMILY_DRIVER || family == FAMILY_CUSTOM)
        return asker == ASKER_OPEN_POOL;
    return asker != ASKER_OTHER;
}

/* A pool asks what is free only once it has given up. */
static bool pool_gave_up(const struct trouble *trouble)
{
    return trouble->request.asker == ASKER_POOL && trouble->asked_at;
}

int oom_pool_allocated(const struct call *call)
{
    struct trouble *trouble = find_trouble(call);

    if (!trouble)
        return 0;
    if (may_be_pools(trouble, call) && !trouble->asked_at)
        trouble->count = 0;
    trouble->asked_at = 0;
    return write_all(trouble, call);
}

bool oom_driver_refused(const struct call *call)
{
    const struct trouble *trouble = find_trouble(call);

    return trouble && may_be_pools(trouble, call);
}

bool oom_asked_what_is_free(const struct call *call)
{
    const struct trouble *trouble = find_trouble(call);

    return trouble && has_just_asked(trouble, call->event->time);
}

int oom_allocation_failed(const struct call *call, const struct memory_record *asked)
{
    struct trouble *trouble = find_trouble(call);
    struct oom_record oom = {
        .device = DEVICE_UNKNOWN,
        .failed_at = journal_relative(call->decoder->journal, call->event->time),
    };

    if (trouble) {
        if (may_be_pools(trouble, call)) {
            oom = trouble->refused[trouble->count - 1];
            trouble->count = 0;
        } else if (has_just_asked(trouble, call->event->time)) {
            oom.device = trouble->asked_device;
        }
        trouble->asked_at = 0;
        if (write_all(trouble, call))
            return -1;
    }
    oom.layer = asked->layer;
    oom.device = asked->device == DEVICE_UNKNOWN ? oom.device : asked->device;
    oom.size_is_segment = !asked->size && oom.size;
    oom.size = asked->size ?: oom.size;
    oom.stack = asked->stack ?: oom.stack;
    oom.api = asked->api ?: oom.api;
    return call_write(call, &(struct record){RECORD_OOM, .oom = oom});
}

int oom_pool_failed(const struct call *call, enum layer layer, int32_t device, uint64_t size,
                    uint32_t stack)
{
    return oom_allocation_failed(
        call, &(struct memory_record){layer, device, .size = size, .stack = stack});
}

static uint64_t size_asked(const struct memory_record *memory)
{
    return memory->requested ?: memory->size;
}

static bool asks_again(const struct trouble *trouble, const struct memory_record *memory,
                       uint64_t time)
{
    return is_waiting(trouble, time) && !pool_gave_up(trouble) &&
           trouble->refused[0].device == memory->device &&
           trouble->refused[0].size == size_asked(memory);
}

/* Counts the call, and says whether it belongs to the last refused request. */
static bool continues_request(struct trouble *trouble, struct hal_request request)
{
    if (request.id == trouble->request.id && trouble->calls++ < MAX_CALLS_IN_REQUEST)
        return true;
    trouble->calls = 1;
    return (is_pool(request.asker) || trouble->freed_since) && !trouble->asked_at &&
           trouble->tries++ < MAX_POOL_TRIES;
}

static int note_refusal(const struct call *call, const struct memory_record *memory,
                        struct hal_request request)
{
    struct trouble *trouble = ensure_trouble(call);
    struct journal *journal = call->decoder->journal;

    if (!trouble || (!asks_again(trouble, memory, call->event->time) && write_all(trouble, call)))
        return -1;
    if (!trouble->count || !continues_request(trouble, request)) {
        /* Only what may yet turn out to be one pool's tries has to wait. */
        unsigned settled = is_pool(request.asker) || trouble->asked_at
                               ? trouble->count
                               : trouble->count == MAX_POOL_TRIES;
        if (write_oldest(trouble, settled, journal, call->process))
            return -1;
        trouble->count++;
        trouble->calls = trouble->tries = 1;
    }
    trouble->refused[trouble->count - 1] = (struct oom_record){
        .layer = LAYER_HAL,
        .device = memory->device,
        .size = size_asked(memory),
        .failed_at = MAX(journal->last_time, journal_relative(journal, call->event->time)),
        .stack = memory->stack,
        .api = memory->api,
        .owner_module = memory->owner_module,
    };
    trouble->request = request;
    trouble->wanted_only_huge_pages = memory->form != FORM_HANDLE && memory->page == PAGE_HUGE;
    trouble->freed_since = false;
    trouble->active_at = call->event->time;
    trouble->asked_at = 0;
    return 0;
}

int oom_hal_answered(const struct call *call, const struct memory_record *memory, bool refused,
                     struct hal_request request)
{
    if (refused)
        return note_refusal(call, memory, request);

    struct trouble *trouble = find_trouble(call);
    if (!trouble || memory->status)
        return 0;
    if (asks_again(trouble, memory, call->event->time))
        trouble->count = 0;
    /* The runtime can allocate for itself between two tries. */
    else if (trouble->count && trouble->refused[0].owner_module != memory->owner_module)
        return 0;
    trouble->asked_at = 0;
    return write_all(trouble, call);
}

void oom_thread_freed(const struct call *call)
{
    struct trouble *trouble = find_trouble(call);

    if (trouble && is_waiting(trouble, call->event->time)) {
        trouble->freed_since = true;
        trouble->active_at = call->event->time;
    }
}

/*
 * The throw names the pool, but has no probe yet just after a fork or the library's loading. The
 * workspace pool shows by not falling back to normal pages.
 */
static void blame_torch_npu(struct trouble *trouble)
{
    struct oom_record *last = &trouble->refused[trouble->count - 1];

    last->layer = trouble->wanted_only_huge_pages ? LAYER_PTA_WORKSPACE : LAYER_PTA;
    last->size_is_segment = true;
}

int oom_thread_asked_what_is_free(const struct call *call, int32_t device)
{
    struct trouble *trouble = ensure_trouble(call);

    if (!trouble)
        return -1;
    if (is_waiting(trouble, call->event->time) && !trouble->asked_at) {
        trouble->active_at = call->event->time;
        if (trouble->request.asker == ASKER_POOL && call->process->family_states[FAMILY_TORCH_NPU])
            blame_torch_npu(trouble);
    }
    trouble->asked_at = call->event->time;
    trouble->asked_device = device;
    return 0;
}

int oom_settle(struct oom_watch *watch, struct journal *journal, struct live_process *process,
               uint64_t time, bool is_last)
{
    struct trouble *trouble;
    bool any_in_use = false;

    map_for_each (trouble, &watch->threads) {
        if ((is_last || !is_waiting(trouble, time)) &&
            write_oldest(trouble, trouble->count, journal, process))
            return -1;
        any_in_use |= trouble->count || has_just_asked(trouble, time);
    }
    if (!any_in_use)
        map_clear(&watch->threads);
    return 0;
}

void oom_watch_free(struct oom_watch *watch)
{
    map_clear(&watch->threads);
}
