/* The thread that makes an activity's records, from a capture or from a session. */
#include "activity/state.h"
#include "base/error.h"
#include "probe/api_choice.h"
#include "record/session.h"

#include <stdio.h>

static void enter(struct msleaks_activity *activity, enum activity_stage stage)
{
    pthread_mutex_lock(&activity->lock);
    activity->stage = stage;
    activity->began |= stage == STAGE_RUNNING;
    pthread_cond_broadcast(&activity->changed);
    pthread_mutex_unlock(&activity->lock);
}

/* The first error is the one that is kept. */
static void keep_error(struct msleaks_activity *activity, enum msleaks_result result,
                       const char *message)
{
    if (activity->result)
        return;
    activity->result = result;
    snprintf(activity->message, sizeof(activity->message), "%s", message);
}

static void *end(struct msleaks_activity *activity)
{
    if (*activity->outlet.complaint)
        keep_error(activity, MSLEAKS_ERROR_BUFFER, activity->outlet.complaint);
    enter(activity, STAGE_ENDED);
    return NULL;
}

static bool is_enabled(const struct msleaks_activity *activity, const struct msleaks_record *record)
{
    return activity->kinds & KIND_BIT(record->kind);
}

/* A capture can wait, so it ends with an error rather than go on without a record. */
static int deliver(void *context, const struct msleaks_record *record)
{
    struct msleaks_activity *activity = context;

    if (activity->stop_asked)
        return -1;
    if (!is_enabled(activity, record) || outlet_take(&activity->outlet, record))
        return 0;
    keep_error(activity, MSLEAKS_ERROR_BUFFER,
               *activity->outlet.complaint
                   ? activity->outlet.complaint
                   : "a request gave no buffer; when reading a capture, wait until there is one");
    return -1;
}

void *source_read_capture(void *argument)
{
    struct msleaks_activity *activity = argument;

    enter(activity, STAGE_RUNNING);
    activity->read_to_end =
        !convert_capture(activity->summary, (struct activity_sink){deliver, activity}, NULL);
    if (!activity->read_to_end && !activity->stop_asked)
        keep_error(activity, MSLEAKS_ERROR_SOURCE, error_message());
    outlet_flush(&activity->outlet);
    return end(activity);
}

static int push(void *feed, const struct record *record)
{
    return feed_push(feed, record);
}

static bool take_no_marker(uint64_t until, uint64_t *time)
{
    *time = until;
    return false;
}

static int follow(struct msleaks_activity *activity, struct session *session)
{
    enter(activity, STAGE_RUNNING);
    while (!activity->stop_asked && session_process_count(session)) {
        if (session_poll(session))
            return -1;
        pthread_mutex_lock(&activity->lock);
        activity->polls++;
        pthread_cond_broadcast(&activity->changed);
        pthread_mutex_unlock(&activity->lock);
    }
    return session_finish(session);
}

static void trace(struct msleaks_activity *activity)
{
    struct record_options extras = {.host_heap = activity->options.flags & MSLEAKS_HOST_HEAP};
    struct session_options options = {
        .roots = activity->pids,
        .take_marker = take_no_marker,
        .ring_size = activity->options.ring_bytes,
        .extras = &extras,
        .settings.stacks = !(activity->options.flags & MSLEAKS_NO_STACKS),
    };

    api_choice.usual = activity->times_calls;
    struct session *session = session_open(&options);
    if (!session || session_start(session, (struct sink){push, activity->feed}) ||
        follow(activity, session)) {
        keep_error(activity, MSLEAKS_ERROR_SOURCE, error_message());
        if (session)
            session_abort(session);
    }
    session_free(session);
}

void *source_trace(void *argument)
{
    /* The catalogue of probes is the whole process's. */
    static atomic_bool is_taken;
    struct msleaks_activity *activity = argument;

    if (atomic_exchange(&is_taken, true)) {
        keep_error(activity, MSLEAKS_ERROR_STATE,
                   "another activity of this process is tracing; close it, or give it all pids");
    } else {
        trace(activity);
        is_taken = false;
    }
    enter(activity, STAGE_DRAINING);
    queue_finish(activity->queue);
    return end(activity);
}

void source_catch_up(struct msleaks_activity *activity)
{
    if (activity->summary)
        return;
    pthread_mutex_lock(&activity->lock);
    /* The poll that is under way may have looked at the ring already. */
    for (uint64_t enough = activity->polls + 2;
         activity->stage == STAGE_RUNNING && activity->polls < enough;)
        pthread_cond_wait(&activity->changed, &activity->lock);
    pthread_mutex_unlock(&activity->lock);
}
