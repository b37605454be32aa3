/* What the library's files share. */
#pragma once

#include "activity/feed.h"
#include "activity/outlet.h"
#include "activity/queue.h"
#include "activity/threads.h"
#include "target/procfs.h"

#define KIND_BIT(kind) (1U << (kind))
#define KINDS_OF_CALLS                                                                             \
    (KIND_BIT(MSLEAKS_KIND_API) | KIND_BIT(MSLEAKS_KIND_MEMCPY) | KIND_BIT(MSLEAKS_KIND_MEMSET) |  \
     KIND_BIT(MSLEAKS_KIND_COMMUNICATION))

enum activity_stage {
    STAGE_OPEN,
    STAGE_ATTACHING,
    STAGE_RUNNING,
    STAGE_DRAINING, /* the source has ended, and the callbacks have not */
    STAGE_ENDED,
};

struct msleaks_activity {
    struct msleaks_options options; /* with defaults filled in, and without its pointers */
    struct outlet outlet;
    atomic_uint kinds;
    atomic_bool stop_asked;
    pthread_t source;

    /* Of a capture, whose source thread runs the callbacks itself. */
    int fd;
    struct summary *summary;
    atomic_bool read_to_end;

    /* Of pids. */
    pid_list pids;
    struct feed *feed;
    struct queue *queue;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    enum activity_stage stage;
    bool began;       /* the start succeeded */
    bool times_calls; /* final from the start on */
    uint64_t polls;
    enum msleaks_result result; /* the source thread's until STAGE_ENDED, like its message */
    char message[2048];
};

/* source.c: the two bodies of the source thread. */
void *source_read_capture(void *activity);
void *source_trace(void *activity);
/* Waits until what the job has done so far is in the queue. */
void source_catch_up(struct msleaks_activity *activity);

/* Leaves the message for msleaks_error_message(). */
#define refuse(result, ...) (fail(__VA_ARGS__), (result))
