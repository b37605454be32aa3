/* Steering an open activity. */
#include "activity/stacks.h"
#include "activity/state.h"
#include "base/error.h"

#define refuse_null() refuse(MSLEAKS_ERROR_ARGUMENT, "%s was given NULL", __func__)

static enum activity_stage stage_of(struct msleaks_activity *activity)
{
    pthread_mutex_lock(&activity->lock);
    enum activity_stage stage = activity->stage;
    pthread_mutex_unlock(&activity->lock);
    return stage;
}

static int set_callbacks(struct msleaks_activity *activity, const struct outlet *callbacks)
{
    if (stage_of(activity) != STAGE_OPEN)
        return refuse(MSLEAKS_ERROR_STATE, "the activity has started; give its callbacks before");
    activity->outlet = *callbacks;
    return MSLEAKS_OK;
}

int msleaks_activity_register(struct msleaks_activity *activity, msleaks_request_fn request,
                              msleaks_complete_fn complete, void *context)
{
    if (!activity || !request || !complete)
        return refuse_null();
    return set_callbacks(activity, &(struct outlet){NULL, request, complete, context});
}

int msleaks_activity_subscribe(struct msleaks_activity *activity, msleaks_record_fn callback,
                               void *context)
{
    if (!activity || !callback)
        return refuse_null();
    return set_callbacks(activity, &(struct outlet){callback, .context = context});
}

static int check_kind(const struct msleaks_activity *activity, uint32_t kind)
{
    if (!activity || !kind)
        return refuse(MSLEAKS_ERROR_ARGUMENT, "give an activity and an enum msleaks_kind");
    if (kind >= KIND_LIMIT)
        return refuse(MSLEAKS_ERROR_UNSUPPORTED,
                      "kind %u is unknown to this libmsleaks; install a newer one", kind);
    return MSLEAKS_OK;
}

int msleaks_activity_enable(struct msleaks_activity *activity, uint32_t kind)
{
    int result = check_kind(activity, kind);

    if (result)
        return result;
    if (KIND_BIT(kind) & KINDS_OF_CALLS && !activity->summary && stage_of(activity) != STAGE_OPEN &&
        !activity->times_calls)
        return refuse(MSLEAKS_ERROR_STATE, "calls are not being timed; enable such a kind before "
                                           "the start, or open with MSLEAKS_TIME_CALLS");
    source_catch_up(activity);
    activity->kinds |= KIND_BIT(kind);
    return MSLEAKS_OK;
}

int msleaks_activity_disable(struct msleaks_activity *activity, uint32_t kind)
{
    int result = check_kind(activity, kind);

    if (result)
        return result;
    source_catch_up(activity);
    activity->kinds &= ~KIND_BIT(kind);
    return MSLEAKS_OK;
}

static void take_queued(void *context, const struct msleaks_record *record)
{
    struct msleaks_activity *activity = context;

    if (!announces_drop(record) || activity->kinds & KIND_BIT(MSLEAKS_KIND_LOSS))
        outlet_take(&activity->outlet, record);
}

static void flush_queued(void *context)
{
    outlet_flush(&((struct msleaks_activity *)context)->outlet);
}

/* With the lock held. */
static int start_threads(struct msleaks_activity *activity)
{
    const struct msleaks_options *options = &activity->options;

    if (activity->summary)
        return thread_start(&activity->source, source_read_capture, activity);
    activity->times_calls = options->flags & MSLEAKS_TIME_CALLS || activity->kinds & KINDS_OF_CALLS;
    activity->queue = queue_start(options->queue_bytes, options->flush_period_ms * NS_PER_MS,
                                  (struct consumer){take_queued, flush_queued, activity});
    if (!activity->queue)
        return -1;
    if (!thread_start(&activity->source, source_trace, activity))
        return 0;
    queue_finish(activity->queue);
    queue_free(activity->queue);
    activity->queue = NULL;
    return -1;
}

static int outcome(const struct msleaks_activity *activity)
{
    return activity->result ? refuse(activity->result, "%s", activity->message) : MSLEAKS_OK;
}

static int start_locked(struct msleaks_activity *activity)
{
    if (activity->stage != STAGE_OPEN)
        return refuse(MSLEAKS_ERROR_STATE, "an activity starts only once; open another");
    if (!activity->outlet.on_record && !activity->outlet.request)
        return refuse(MSLEAKS_ERROR_STATE, "the activity has no callbacks; first call "
                                           "msleaks_activity_register or _subscribe");
    if (start_threads(activity))
        return MSLEAKS_ERROR_RESOURCES;
    activity->stage = STAGE_ATTACHING;
    while (!activity->began && activity->stage != STAGE_ENDED)
        pthread_cond_wait(&activity->changed, &activity->lock);
    return activity->began ? MSLEAKS_OK : outcome(activity);
}

int msleaks_activity_start(struct msleaks_activity *activity)
{
    if (!activity)
        return refuse_null();
    pthread_mutex_lock(&activity->lock);
    int result = start_locked(activity);
    pthread_mutex_unlock(&activity->lock);
    return result;
}

static int check_can_wait(struct msleaks_activity *activity)
{
    if (outlet_is_calling(&activity->outlet))
        return refuse(MSLEAKS_ERROR_STATE,
                      "a callback cannot wait for the callbacks; do so from another thread");
    if (stage_of(activity) == STAGE_OPEN)
        return refuse(MSLEAKS_ERROR_STATE, "the activity has not started; start it first");
    return MSLEAKS_OK;
}

int msleaks_activity_wait(struct msleaks_activity *activity, int timeout_ms)
{
    uint64_t deadline =
        timeout_ms < 0 ? NO_DEADLINE : monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    int result = activity ? check_can_wait(activity) : refuse_null();

    if (result)
        return result;
    pthread_mutex_lock(&activity->lock);
    while (activity->stage != STAGE_ENDED &&
           wait_until(&activity->changed, &activity->lock, deadline))
        continue;
    result = activity->stage == STAGE_ENDED
                 ? outcome(activity)
                 : refuse(MSLEAKS_ERROR_TIMEOUT, "the activity has not ended; wait again, or stop");
    pthread_mutex_unlock(&activity->lock);
    return result;
}

int msleaks_activity_flush(struct msleaks_activity *activity)
{
    int result = activity ? check_can_wait(activity) : refuse_null();

    if (result)
        return result;
    source_catch_up(activity);
    if (activity->summary || stage_of(activity) > STAGE_RUNNING)
        return msleaks_activity_wait(activity, -1);
    queue_flush(activity->queue);
    return MSLEAKS_OK;
}

void msleaks_activity_stop(struct msleaks_activity *activity)
{
    if (activity)
        activity->stop_asked = true;
}

static uint64_t count_dropped(struct msleaks_activity *activity, enum msleaks_kind kind)
{
    bool has_queue = !activity->summary && stage_of(activity) != STAGE_OPEN;

    return activity->outlet.dropped[kind] + (has_queue ? queue_dropped(activity->queue, kind) : 0);
}

int msleaks_activity_dropped(struct msleaks_activity *activity, uint32_t kind, uint64_t *count)
{
    int result = count ? check_kind(activity, kind) : refuse_null();

    if (!result)
        *count = count_dropped(activity, kind);
    return result;
}

int msleaks_activity_status(struct msleaks_activity *activity, struct msleaks_status *status)
{
    if (!activity || !status)
        return refuse_null();
    if (status->size < offsetof(struct msleaks_status, delivered))
        return refuse(MSLEAKS_ERROR_ARGUMENT,
                      "the status's size is %u; set it to sizeof(struct msleaks_status)",
                      status->size);
    struct msleaks_status ours =
        activity->summary ? capture_status(activity->summary) : feed_status(activity->feed);

    ours.size = MIN(status->size, ours.size);
    ours.delivered = activity->outlet.delivered;
    for (enum msleaks_kind kind = MSLEAKS_KIND_MEMORY; kind < KIND_LIMIT; kind++)
        ours.dropped += count_dropped(activity, kind);
    ours.complete = ours.complete && !ours.dropped && (!activity->summary || activity->read_to_end);
    memcpy(status, &ours, ours.size);
    return MSLEAKS_OK;
}

int msleaks_activity_stack(struct msleaks_activity *activity, uint32_t id,
                           struct msleaks_stack **stack)
{
    if (!activity || !stack)
        return refuse_null();
    const struct dictionary *read = activity->summary ? &activity->summary->dictionary : NULL;

    *stack = NULL;
    if (id > (read ? read->stacks.count : feed_stack_count(activity->feed)))
        return refuse(MSLEAKS_ERROR_ARGUMENT,
                      "there is no stack %u; give that of one of this activity's records", id);
    *stack = read ? stack_describe(read, id) : feed_stack(activity->feed, id);
    return *stack ? MSLEAKS_OK : MSLEAKS_ERROR_RESOURCES;
}
