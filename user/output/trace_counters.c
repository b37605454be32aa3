#include "output/trace_counters.h"

#include <inttypes.h>

static const struct {
    const char *allocated, *reserved;
} names[LAYER_COUNT] = {
    [LAYER_HAL] = {"hal memory"},
    [LAYER_PTA] = {"torch allocated memory", "torch reserved memory"},
    [LAYER_PTA_WORKSPACE] = {"torch workspace allocated memory", "torch workspace reserved memory"},
    [LAYER_MINDSPORE] = {"mindspore allocated memory", "mindspore reserved memory"},
    [LAYER_ATB] = {"atb allocated memory", "atb reserved memory"},
    [LAYER_TORCH_CPU] = {"torch cpu memory"},
    [LAYER_HEAP] = {"memory"},
    [LAYER_RT_POOL] = {"runtime pool allocated memory", "runtime pool reserved memory"},
    [LAYER_CUSTOM] = {"custom allocated memory", "custom reserved memory"},
};

static int write_counter(const struct trace *trace, const struct record *record,
                         const struct book *book, const char *name, uint64_t bytes)
{
    struct trace_file *file = trace_file_of(trace, book->device);

    trace_begin_event(file, 'C', name, trace_pid(trace, book->process, TRACK_OF_PROCESS),
                      record->tid);
    trace_write_time(file->out, record->time);
    fprintf(file->out, ",\"args\":{\"size\":%" PRIu64 "}}", bytes);
    return export_check(trace->job, file->out);
}

static int write_reserved(struct trace_counters *counters, const struct record *record,
                          const struct book *book)
{
    if (!book->visible || !book->pool.has_reserved)
        return 0;
    uint64_t *written = map_ensure(&counters->reserved, (uintptr_t)book);
    if (!written)
        return -1;
    if (*written == book->pool.reserved_bytes)
        return 0;
    *written = book->pool.reserved_bytes;
    return write_counter(counters->trace, record, book, names[book->layer].reserved, *written);
}

static int write_allocated(const struct trace *trace, const struct record *record,
                           const struct book *book)
{
    bool pinned = book->layer == LAYER_HAL && book->device == DEVICE_HOST;
    bool whole_pool = layer_is_pool(book->layer) && !book->only_chosen_steps;

    return write_counter(trace, record, book, pinned ? "pin memory" : names[book->layer].allocated,
                         whole_pool ? book->pool.allocated_bytes : book->live_bytes);
}

int trace_counters_push(struct trace_counters *counters, const struct event *event)
{
    const struct record *record = event->record;
    bool moves_bytes = record->kind == RECORD_ALLOC || record->kind == RECORD_FREE;

    if (!moves_bytes && record->kind != RECORD_VIRTUAL)
        return 0;
    /* A call to the HAL can take a segment from any pool. */
    array_for_each (book, &event->process->books)
        if (write_reserved(counters, record, *book))
            return -1;
    return moves_bytes && event->book ? write_allocated(counters->trace, record, event->book) : 0;
}
