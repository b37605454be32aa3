/* Carries records to a thread of their own. The sender never waits: what has no room is dropped. */
#pragma once

#include "activity/convert.h"

#define DEFAULT_QUEUE_BYTES (UINT64_C(32) << 20)

/* Its functions run on the queue's thread, and may take any time. */
struct consumer {
    void (*take)(void *context, const struct msleaks_record *record);
    /* Passes on whatever it holds back: each period, on request, and after the last record. */
    void (*flush)(void *context);
    void *context;
};

struct queue;

/* A period of 0 is none. A record of MSLEAKS_DROPPED stands where others were dropped. */
struct queue *queue_start(size_t bytes, uint64_t flush_period_ns, struct consumer consumer);
void queue_push(struct queue *queue, const struct msleaks_record *record);
/* Waits until the consumer has taken and flushed what was pushed so far. */
void queue_flush(struct queue *queue);
/* The same, and ends the thread. Call it once, after the last push. */
void queue_finish(struct queue *queue);
void queue_free(struct queue *queue);

uint64_t queue_dropped(struct queue *queue, enum msleaks_kind kind);

static inline bool announces_drop(const struct msleaks_record *record)
{
    return record->kind == MSLEAKS_KIND_LOSS &&
           ((const struct msleaks_loss *)record)->cause == MSLEAKS_DROPPED;
}
