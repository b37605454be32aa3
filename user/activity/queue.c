/* Two batches take turns, so the lock is held only to append one record or to swap them. */
#include "activity/queue.h"

#include "activity/threads.h"
#include "base/error.h"

struct batch {
    char *bytes;
    size_t used;
    struct msleaks_loss dropped; /* after its last record */
};

struct queue {
    struct consumer consumer;
    size_t batch_size;
    uint64_t period_ns;
    pthread_t thread;
    struct batch taken; /* the thread's */

    pthread_mutex_t lock;
    pthread_cond_t has_work, flushed;
    struct batch filling;
    uint64_t dropped[KIND_LIMIT];
    uint64_t flushes_asked, flushes_done;
    bool finishing, finished;
};

static bool is_empty(const struct batch *batch)
{
    return !batch->used && !batch->dropped.count;
}

static void deliver(const struct consumer *consumer, const struct batch *batch)
{
    const struct msleaks_record *record = NULL;

    while ((record = msleaks_record_next(batch->bytes, batch->used, record)))
        consumer->take(consumer->context, record);
    if (batch->dropped.count)
        consumer->take(consumer->context, &batch->dropped.record);
}

static uint64_t next_flush_time(const struct queue *queue)
{
    return queue->period_ns ? monotonic_ns() + queue->period_ns : NO_DEADLINE;
}

static void *serve(void *argument)
{
    struct queue *queue = argument;
    uint64_t due = next_flush_time(queue);

    pthread_mutex_lock(&queue->lock);
    while (!queue->finished) {
        while (is_empty(&queue->filling) && !queue->finishing &&
               queue->flushes_done == queue->flushes_asked &&
               wait_until(&queue->has_work, &queue->lock, due))
            continue;
        struct batch spare = {queue->taken.bytes};
        uint64_t asked = queue->flushes_asked;
        bool is_last = queue->finishing;

        queue->taken = queue->filling;
        queue->filling = spare;
        pthread_mutex_unlock(&queue->lock);
        deliver(&queue->consumer, &queue->taken);
        if (is_last || asked != queue->flushes_done || monotonic_ns() >= due) {
            queue->consumer.flush(queue->consumer.context);
            due = next_flush_time(queue);
        }
        pthread_mutex_lock(&queue->lock);
        queue->flushes_done = asked;
        queue->finished = is_last;
        pthread_cond_broadcast(&queue->flushed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct queue *queue_start(size_t bytes, uint64_t flush_period_ns, struct consumer consumer)
{
    struct queue *queue = malloc(sizeof(*queue));

    if (!queue) {
        fail_no_memory();
        return NULL;
    }
    *queue = (struct queue){
        .consumer = consumer,
        .batch_size = bytes / 2,
        .period_ns = flush_period_ns,
        .taken.bytes = malloc(bytes / 2),
        .filling.bytes = malloc(bytes / 2),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .flushed = PTHREAD_COND_INITIALIZER,
    };
    condition_init(&queue->has_work);
    if (queue->taken.bytes && queue->filling.bytes ? thread_start(&queue->thread, serve, queue)
                                                   : fail_no_memory()) {
        queue_free(queue);
        return NULL;
    }
    return queue;
}

static void note_drop(struct msleaks_loss *loss, uint64_t time)
{
    if (!loss->count)
        *loss = (struct msleaks_loss){
            {sizeof(*loss), sizeof(*loss), MSLEAKS_KIND_LOSS}, MSLEAKS_DROPPED, .from_ns = time};
    loss->record.time_ns = time;
    loss->count++;
}

void queue_push(struct queue *queue, const struct msleaks_record *record)
{
    struct batch *batch = &queue->filling;

    pthread_mutex_lock(&queue->lock);
    bool was_empty = is_empty(batch);
    /* After one drop, a shorter record that fits would come before the word of it. */
    if (batch->dropped.count || record->length > queue->batch_size - batch->used) {
        note_drop(&batch->dropped, record->time_ns);
        queue->dropped[record->kind]++;
    } else {
        memcpy(batch->bytes + batch->used, record, record->length);
        batch->used += record->length;
    }
    pthread_mutex_unlock(&queue->lock);
    if (was_empty)
        pthread_cond_signal(&queue->has_work);
}

void queue_flush(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t ticket = ++queue->flushes_asked;
    pthread_cond_signal(&queue->has_work);
    while (queue->flushes_done < ticket && !queue->finished)
        pthread_cond_wait(&queue->flushed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

void queue_finish(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->finishing = true;
    pthread_cond_signal(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
}

void queue_free(struct queue *queue)
{
    if (!queue)
        return;
    free(queue->taken.bytes);
    free(queue->filling.bytes);
    free(queue);
}

uint64_t queue_dropped(struct queue *queue, enum msleaks_kind kind)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t count = queue->dropped[kind];
    pthread_mutex_unlock(&queue->lock);
    return count;
}
