/* Opening and closing an activity. */
#include "activity/state.h"
#include "base/error.h"

#include <fcntl.h>
#include <unistd.h>

#define MIN_QUEUE_BYTES (UINT64_C(32) << 10)
#define MIN_RING_BYTES (UINT64_C(64) << 10)
#define MAX_RING_BYTES (UINT64_C(1) << 30)
#define DEFAULT_RING_BYTES (UINT64_C(32) << 20)
#define KNOWN_FLAGS (MSLEAKS_NO_STACKS | MSLEAKS_HOST_HEAP | MSLEAKS_TIME_CALLS)

uint32_t msleaks_interface_version(void)
{
    return MSLEAKS_INTERFACE_VERSION;
}

const char *msleaks_error_message(void)
{
    return error_message();
}

/* What an older program's struct lacks is 0. So must be what a newer one's adds. */
static int copy_options(struct msleaks_options *ours, const struct msleaks_options *theirs)
{
    if (theirs->size < offsetof(struct msleaks_options, capture) || theirs->size % sizeof(uint32_t))
        return refuse(MSLEAKS_ERROR_ARGUMENT,
                      "the options' size is %u; set it to sizeof(struct msleaks_options)",
                      theirs->size);
    memcpy(ours, theirs, MIN(theirs->size, sizeof(*ours)));

    bool is_newer = ours->flags & ~KNOWN_FLAGS;
    for (size_t i = sizeof(*ours); i < theirs->size; i++)
        is_newer |= ((const char *)theirs)[i] != 0;
    return is_newer ? refuse(MSLEAKS_ERROR_UNSUPPORTED,
                             "an option is unknown to this libmsleaks; install a newer one")
                    : MSLEAKS_OK;
}

static int settle_options(struct msleaks_options *options)
{
    options->queue_bytes = options->queue_bytes ?: DEFAULT_QUEUE_BYTES;
    options->ring_bytes = options->ring_bytes ?: DEFAULT_RING_BYTES;
    if (!options->capture == !options->pid_count || (options->pid_count && !options->pids))
        return refuse(MSLEAKS_ERROR_ARGUMENT, "give either a capture, or pids and their count");
    if (options->queue_bytes < MIN_QUEUE_BYTES)
        return refuse(MSLEAKS_ERROR_ARGUMENT, "queue_bytes is too small; give 32768 or more");
    if (options->ring_bytes < MIN_RING_BYTES || options->ring_bytes > MAX_RING_BYTES ||
        !powerof2(options->ring_bytes))
        return refuse(MSLEAKS_ERROR_ARGUMENT,
                      "ring_bytes is not valid; give a power of two from 64 KiB to 1 GiB");
    return MSLEAKS_OK;
}

static int open_capture(struct msleaks_activity *activity, const char *path)
{
    activity->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (activity->fd < 0)
        return refuse(MSLEAKS_ERROR_SOURCE,
                      "cannot open %s: %m; give the leaks_capture_*.mslk file of a recording",
                      path);
    activity->summary = summary_build(path, activity->fd, NULL, NULL);
    return activity->summary ? MSLEAKS_OK : MSLEAKS_ERROR_SOURCE;
}

static int enqueue(void *context, const struct msleaks_record *record)
{
    struct msleaks_activity *activity = context;

    if (activity->kinds & KIND_BIT(record->kind))
        queue_push(activity->queue, record);
    return 0;
}

static int open_pids(struct msleaks_activity *activity, const int32_t *pids, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (pids[i] <= 0)
            return refuse(MSLEAKS_ERROR_ARGUMENT, "%d is not a pid; give one above 0", pids[i]);
        if (array_push(&activity->pids, pids[i]))
            return MSLEAKS_ERROR_RESOURCES;
    }
    activity->feed = feed_new((struct activity_sink){enqueue, activity});
    return activity->feed ? MSLEAKS_OK : MSLEAKS_ERROR_RESOURCES;
}

int msleaks_activity_open(const struct msleaks_options *options, struct msleaks_activity **opened)
{
    struct msleaks_options ours = {0};

    if (opened)
        *opened = NULL;
    if (!options || !opened)
        return refuse(MSLEAKS_ERROR_ARGUMENT, "give options, and a place for the activity");
    int result = copy_options(&ours, options) ?: settle_options(&ours);
    if (result)
        return result;
    struct msleaks_activity *activity = malloc(sizeof(*activity));
    if (!activity)
        return fail_no_memory(), MSLEAKS_ERROR_RESOURCES;
    *activity = (struct msleaks_activity){ours, .fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    activity->options.pids = NULL;
    activity->options.capture = NULL;
    condition_init(&activity->changed);
    result = ours.capture ? open_capture(activity, ours.capture)
                          : open_pids(activity, ours.pids, ours.pid_count);
    if (result)
        msleaks_activity_close(activity);
    else
        *opened = activity;
    return result;
}

int msleaks_activity_close(struct msleaks_activity *activity)
{
    if (!activity)
        return MSLEAKS_OK;
    if (outlet_is_calling(&activity->outlet))
        return refuse(MSLEAKS_ERROR_STATE, "a callback cannot close; call msleaks_activity_stop");
    msleaks_activity_stop(activity);
    pthread_mutex_lock(&activity->lock);
    bool has_thread = activity->stage != STAGE_OPEN;
    pthread_mutex_unlock(&activity->lock);
    if (has_thread)
        pthread_join(activity->source, NULL);

    int result = activity->result ? refuse(activity->result, "%s", activity->message) : MSLEAKS_OK;
    queue_free(activity->queue);
    feed_free(activity->feed);
    array_free(&activity->pids);
    summary_free(activity->summary);
    if (activity->fd >= 0)
        close(activity->fd);
    free(activity);
    return result;
}
