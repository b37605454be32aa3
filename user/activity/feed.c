#include "activity/feed.h"

#include "activity/stacks.h"
#include "base/error.h"

#include <pthread.h>

/* What a thread's latest free in a layer and form released, in case the call fails. */
struct released {
    uint64_t address;
    ARRAY(struct msleaks_memory) blocks;
};

struct feed {
    struct activity_sink sink;
    struct converter converter;
    struct observer observer;
    struct ledger *ledger;
    ARRAY(struct map) released; /* for each process, by thread, layer and form */
    struct released *releasing; /* while a free is pushed */

    pthread_mutex_t lock; /* the pushing thread needs it only to change what follows */
    struct dictionary dictionary;
    uint64_t symbol_count, lost, start_unix_ns;
    bool finished, has_blind_spots;
};

static int on_event(void *context, const struct event *event)
{
    return convert_event(&((struct feed *)context)->converter, event);
}

static int pass_on(void *context, const struct msleaks_record *record)
{
    struct feed *feed = context;

    if (feed->releasing && record->kind == MSLEAKS_KIND_MEMORY &&
        array_push(&feed->releasing->blocks, *(const struct msleaks_memory *)record))
        return -1;
    return feed->sink.take(feed->sink.context, record);
}

struct feed *feed_new(struct activity_sink sink)
{
    struct feed *feed = malloc(sizeof(*feed));

    if (!feed) {
        fail_no_memory();
        return NULL;
    }
    *feed = (struct feed){sink, .observer = {on_event, .context = feed},
                          .lock = PTHREAD_MUTEX_INITIALIZER, .start_unix_ns = MSLEAKS_UNKNOWN};
    dictionary_init(&feed->dictionary);
    converter_init(&feed->converter, &feed->dictionary, (struct activity_sink){pass_on, feed});
    feed->ledger = ledger_new(&(struct ledger_options){.observer = &feed->observer});
    if (feed->ledger)
        return feed;
    feed_free(feed);
    return NULL;
}

static void forget_releases(struct map *releases)
{
    struct released *released;

    map_for_each (released, releases)
        array_free(&released->blocks);
    map_clear(releases);
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    array_for_each (releases, &feed->released)
        forget_releases(releases);
    array_free(&feed->released);
    ledger_free(feed->ledger);
    converter_free(&feed->converter);
    dictionary_free(&feed->dictionary);
    free(feed);
}

static int learn(struct feed *feed, const struct record *record)
{
    pthread_mutex_lock(&feed->lock);
    int result = dictionary_push(&feed->dictionary, record);
    feed->symbol_count += record->kind == RECORD_SYMBOL;
    feed->finished |= record->kind == RECORD_END;
    feed->has_blind_spots |= (record->kind == RECORD_NOTICE && record->notice.hides_events) ||
                             (record->kind == RECORD_GAP && record->gap.hides_blocks);
    if (record->kind == RECORD_LOSS)
        feed->lost += record->loss.events;
    if (record->kind == RECORD_START)
        feed->start_unix_ns = record->start->wall_ns;
    pthread_mutex_unlock(&feed->lock);
    return result;
}

static struct released *released_by(struct feed *feed, const struct record *record)
{
    const struct memory_record *call = &record->memory;

    return map_ensure(&feed->released.items[record->process - 1],
                      pack_pair(record->tid, call->layer * FORM_COUNT + call->form));
}

static int push_free(struct feed *feed, const struct record *record)
{
    if (!(feed->releasing = released_by(feed, record)))
        return -1;
    feed->releasing->address = record->memory.address;
    feed->releasing->blocks.count = 0;
    int result = ledger_push(feed->ledger, record);
    feed->releasing = NULL;
    return result;
}

/* A replay leaves out the frees that will fail. Here they have been sent already. */
static int restore(struct feed *feed, const struct record *failure)
{
    struct released *released = released_by(feed, failure);

    if (!released || released->address != failure->memory.address)
        return released ? 0 : -1;
    array_for_each (block, &released->blocks) {
        block->operation = MSLEAKS_RESTORE;
        block->record.time_ns = failure->time;
        block->record.length = block->record.size;
        if (feed->sink.take(feed->sink.context, &block->record))
            return -1;
    }
    released->blocks.count = 0;
    return 0;
}

int feed_push(struct feed *feed, const struct record *record)
{
    if (learn(feed, record))
        return -1;
    switch (record->kind) {
    case RECORD_PROCESS:
        if (array_push(&feed->released, MAP_OF(struct released)))
            return -1;
        break;
    case RECORD_PROCESS_END:
        forget_releases(&feed->released.items[record->process - 1]);
        break;
    case RECORD_FREE:
        return push_free(feed, record);
    case RECORD_FREE_FAILED:
        return restore(feed, record) ?: ledger_push(feed->ledger, record);
    case RECORD_NOTICE:
        return convert_notice(&feed->converter, record->time, record->notice.text);
    default:
        break;
    }
    return ledger_push(feed->ledger, record);
}

struct msleaks_status feed_status(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    struct msleaks_status status = {
        .size = sizeof(status),
        .complete = feed->finished && !feed->lost && !feed->has_blind_spots,
        .lost = feed->lost,
        .start_unix_ns = feed->start_unix_ns,
    };
    pthread_mutex_unlock(&feed->lock);
    return status;
}

uint32_t feed_stack_count(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    size_t count = feed->dictionary.stacks.count;
    pthread_mutex_unlock(&feed->lock);
    return (uint32_t)count;
}

struct msleaks_stack *feed_stack(struct feed *feed, uint32_t id)
{
    pthread_mutex_lock(&feed->lock);
    struct msleaks_stack *stack = stack_describe(&feed->dictionary, id);
    pthread_mutex_unlock(&feed->lock);
    return stack;
}

uint64_t feed_symbol_count(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    uint64_t count = feed->symbol_count;
    pthread_mutex_unlock(&feed->lock);
    return count;
}
