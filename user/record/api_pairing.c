#include "record/api_pairing.h"

struct open_call {
    struct api_entry entry;
    bool has_exits;
    bool may_forward; /* no Impl has taken it over yet */
};

struct named_call {
    const char *name; /* NULL if there is none */
    uint64_t correlation;
};

struct thread {
    ARRAY(struct open_call) open; /* outermost first */
    struct named_call unclaimed;  /* has begun, and no other probe has asked about it */
    struct named_call promised;   /* another probe has asked about it, and it is yet to begin */
    struct named_call ended;
};

void api_pairing_init(struct api_pairing *pairing)
{
    pairing->threads = MAP_OF(struct thread);
}

void api_pairing_free(struct api_pairing *pairing)
{
    struct thread *thread;

    map_for_each (thread, &pairing->threads)
        array_free(&thread->open);
    map_clear(&pairing->threads);
}

static bool is_named(const struct named_call *call, const char *name)
{
    return call->name && !strcmp(call->name, name);
}

static bool is_acl(const struct api_function *function)
{
    return !strncmp(function->name, "acl", 3);
}

static struct open_call *innermost(const struct thread *thread)
{
    return thread->open.count ? array_last(&thread->open) : NULL;
}

static int finish(struct api_pairing *pairing, struct thread *thread, uint64_t time,
                  enum api_ending ending)
{
    struct open_call *open = &thread->open.items[--thread->open.count];
    struct api_record *call = &open->entry.call;
    struct open_call *around = innermost(thread);

    call->ending = open->has_exits ? ending : API_END_UNSEEN;
    if (around)
        around->entry.call.nested_ns +=
            call->ending == API_RETURNED ? time - MIN(call->start, time) : call->nested_ns;
    if (call->ending != API_RETURNED)
        call->status = 0;
    return pairing->finished(pairing->context, (uint32_t)map_key_of(thread), time, call);
}

static int abandon(struct api_pairing *pairing, struct thread *thread, uint64_t time,
                   uint32_t losses)
{
    return finish(pairing, thread, time,
                  innermost(thread)->entry.losses == losses ? API_NEVER_RETURNED : API_END_UNSEEN);
}

/* True if the entry is the Impl of the open call, and so no call of its own. */
static bool take_over(struct open_call *open, const struct api_entry *entry)
{
    if (!open || !open->may_forward || !entry->function->is_impl ||
        entry->caller_sp > open->entry.caller_sp || entry->losses != open->entry.losses ||
        strcmp(entry->function->name, open->entry.function->name) != 0)
        return false;
    open->may_forward = false;
    if (!open->has_exits) {
        open->has_exits = entry->function->has_exits;
        open->entry.function = entry->function;
        open->entry.caller_sp = entry->caller_sp;
        open->entry.return_address = entry->return_address;
        open->entry.call.start = entry->call.start;
    }
    return true;
}

static bool is_from_same_call(const struct open_call *open, const struct api_entry *entry)
{
    return entry->caller_sp == open->entry.caller_sp &&
           entry->return_address == open->entry.return_address &&
           entry->function != open->entry.function;
}

static bool is_jumped_to(const struct open_call *open, const struct api_entry *entry)
{
    return is_from_same_call(open, entry) && open->entry.function->jumps_on &&
           entry->losses == open->entry.losses;
}

/* An open call may have thrown long ago, so a deeper frame alone proves nothing. */
static bool is_inside(const struct open_call *open, const struct api_entry *entry)
{
    return is_from_same_call(open, entry) ||
           (entry->caller_sp < open->entry.caller_sp && entry->from_vendor);
}

static bool repeats(const struct open_call *open, const struct api_entry *entry)
{
    return entry->call.category != API_OTHER && entry->call.category == open->entry.call.category &&
           is_inside(open, entry);
}

/* Finishes the calls that cannot be around this one. */
static int make_way(struct api_pairing *pairing, struct thread *thread, struct api_entry *entry)
{
    for (const struct open_call *open; (open = innermost(thread));) {
        if (open->has_exits &&
            (entry->caller_sp < open->entry.caller_sp || is_jumped_to(open, entry))) {
            entry->call.parent = is_inside(open, entry) ? open->entry.call.correlation : 0;
            entry->call.repeats_parent |= repeats(open, entry);
            break;
        }
        if (!open->has_exits && !is_acl(entry->function))
            entry->call.repeats_parent = repeats(open, entry);
        if (abandon(pairing, thread, entry->call.start, entry->losses))
            return -1;
    }
    return 0;
}

int api_pairing_enter(struct api_pairing *pairing, uint32_t tid, const struct api_entry *entry)
{
    const struct api_function *function = entry->function;
    struct thread *thread = map_ensure(&pairing->threads, tid);
    struct open_call open = {*entry, function->has_exits, is_acl(function) && !function->is_impl};

    if (!thread)
        return -1;
    if (take_over(innermost(thread), entry))
        return 0;
    bool is_promised = is_named(&thread->promised, function->name);
    open.entry.call.correlation =
        is_promised ? thread->promised.correlation : ++pairing->correlations;
    thread->promised.name = NULL;
    thread->unclaimed =
        (struct named_call){is_promised ? NULL : function->name, open.entry.call.correlation};
    if (make_way(pairing, thread, &open.entry) || array_push(&thread->open, open))
        return -1;
    /* An acl function without exits stays, for its Impl or the rt call that repeats it. */
    return open.has_exits || is_acl(function)
               ? 0
               : finish(pairing, thread, entry->call.start, API_END_UNSEEN);
}

int api_pairing_exit(struct api_pairing *pairing, uint32_t tid, const struct api_exit *exit)
{
    struct thread *thread = map_find(&pairing->threads, tid);
    struct open_call *open;

    /* One exit ends every function that jumped to the one that has it. */
    while (thread && (open = innermost(thread)) && open->entry.caller_sp <= exit->caller_sp) {
        bool returns =
            open->entry.caller_sp == exit->caller_sp && open->entry.losses == exit->losses;

        open->entry.call.status = exit->status;
        thread->unclaimed.name = NULL;
        thread->ended =
            (struct named_call){open->entry.function->name, open->entry.call.correlation};
        if (returns ? finish(pairing, thread, exit->time, API_RETURNED)
                    : abandon(pairing, thread, exit->time, exit->losses))
            return -1;
    }
    return 0;
}

static int end_calls(struct api_pairing *pairing, struct thread *thread, uint64_t time,
                     bool after_losses)
{
    while (thread->open.count)
        if (finish(pairing, thread, time, after_losses ? API_END_UNSEEN : API_NEVER_RETURNED))
            return -1;
    return 0;
}

int api_pairing_end_thread(struct api_pairing *pairing, uint32_t tid, uint64_t time,
                           bool after_losses)
{
    struct thread *thread = map_find(&pairing->threads, tid);

    if (!thread)
        return 0;
    int status = end_calls(pairing, thread, time, after_losses);
    array_free(&thread->open);
    map_remove(&pairing->threads, tid);
    return status;
}

int api_pairing_end_all(struct api_pairing *pairing, uint64_t time, bool after_losses)
{
    struct thread *thread;

    map_for_each (thread, &pairing->threads)
        if (end_calls(pairing, thread, time, after_losses))
            return -1;
    return 0;
}

uint64_t api_pairing_innermost(const struct api_pairing *pairing, uint32_t tid, uint64_t sp)
{
    const struct thread *thread = map_find(&pairing->threads, tid);

    for (size_t i = thread ? thread->open.count : 0; i-- > 0;) {
        const struct open_call *open = &thread->open.items[i];
        if (open->has_exits && open->entry.caller_sp >= sp)
            return open->entry.call.correlation;
    }
    return 0;
}

uint64_t api_pairing_claim(struct api_pairing *pairing, uint32_t tid, const char *name,
                           bool at_exit)
{
    struct thread *thread = map_ensure(&pairing->threads, tid);

    if (!thread)
        return 0;
    const struct open_call *open = innermost(thread);
    if (at_exit && open && !strcmp(open->entry.function->name, name))
        return open->entry.call.correlation;
    if (at_exit)
        return is_named(&thread->ended, name) ? thread->ended.correlation : 0;
    if (is_named(&thread->unclaimed, name)) {
        thread->unclaimed.name = NULL;
        return thread->unclaimed.correlation;
    }
    thread->promised = (struct named_call){name, ++pairing->correlations};
    return thread->promised.correlation;
}
