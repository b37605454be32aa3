#include "base/error.h"
#include "capture/facts.h"
#include "capture/merge_part.h"

#include <unistd.h>

/* The parts that have records left, as a binary heap by the time of the next. */
typedef ARRAY(struct merge_part *) part_heap;

static bool comes_first(const struct merge_part *a, const struct merge_part *b)
{
    return (COMPARE(a->offset + a->next.time, b->offset + b->next.time) ?: COMPARE(a, b)) < 0;
}

static void sift_down(part_heap *heap, size_t index)
{
    struct merge_part **items = heap->items;

    for (size_t child; (child = 2 * index + 1) < heap->count; index = child) {
        struct merge_part *parent = items[index];

        child += child + 1 < heap->count && comes_first(items[child + 1], items[child]);
        if (comes_first(parent, items[child]))
            break;
        items[index] = items[child];
        items[child] = parent;
    }
}

static int push(const struct merge *merge, const struct record *record)
{
    return merge->sink->push(merge->sink->context, record);
}

static int push_process(const struct merge *merge, struct merge_part *part,
                        const struct record *record)
{
    struct record host = {RECORD_FACT, record->time, record->process,
                          .fact = {FACT_HOST, part->host}};

    if (array_push(&part->running, true) || push(merge, record))
        return -1;
    return part->host ? push(merge, &host) : 0;
}

static int forward(struct merge *merge, struct merge_part *part)
{
    struct record *record = &part->next;

    if (record->kind == RECORD_PROCESS_END)
        part->running.items[record->process - 1] = false;
    if (merge_renumber(merge, part, record))
        return -1;
    merge->time = part->end = record->time;
    switch (record->kind) {
    case RECORD_END:
        part->finished = true;
        return 0;
    case RECORD_PROCESS:
        return push_process(merge, part, record);
    case RECORD_NOTICE:
        return merge_notice(merge, record->notice.hides_events, "%s: %s", part->input->name,
                            record->notice.text);
    case RECORD_FACT:
        return !record->process && merge_keep_fact(part, &record->fact) ? -1 : push(merge, record);
    case RECORD_SYSTEM_SAMPLE:
        merge->dropped_host_samples |= merge->several_hosts;
        return merge->several_hosts ? 0 : push(merge, record);
    default:
        return push(merge, record);
    }
}

/* Left running, they would seem to hold level for as long as the other parts go on. */
static int end_processes(const struct merge *merge, const struct merge_part *part)
{
    for (size_t i = 0; i < part->running.count; i++)
        if (part->running.items[i] && push(merge, &(struct record){RECORD_PROCESS_END, merge->time,
                                                                   part->processes.items[i]}))
            return -1;
    return 0;
}

static int interleave(struct merge *merge, part_heap *heap)
{
    for (size_t i = 0; i < merge->count; i++) {
        struct merge_part *part = &merge->parts[i];
        int more = capture_reader_next(part->reader, &part->next);

        if (more < 0 || (more && array_push(heap, part)))
            return -1;
    }
    for (size_t i = heap->count / 2; i--;)
        sift_down(heap, i);
    while (heap->count) {
        struct merge_part *part = heap->items[0];
        int more = forward(merge, part) ?: capture_reader_next(part->reader, &part->next);

        if (!more)
            heap->items[0] = heap->items[--heap->count];
        if (more < 0 || (!more && heap->count && end_processes(merge, part)))
            return -1;
        sift_down(heap, 0);
    }
    return 0;
}

static int open_parts(struct merge *merge, const struct merge_input *inputs, size_t count)
{
    while (merge->count < count) {
        const struct merge_input *input = &inputs[merge->count];
        struct merge_part *part = &merge->parts[merge->count++];

        part->input = input;
        part->reader = capture_reader_open(input->name, input->fd, CAPTURE_WHOLE_FILE);
        /* A reader's first record is the start, or else it fails. */
        if (!part->reader || capture_reader_next(part->reader, &part->next) <= 0)
            return -1;
        part->start = *part->next.start;
    }
    return 0;
}

static void close_part(struct merge_part *part)
{
    capture_reader_close(part->reader);
    free(part->host);
    array_free(&part->processes);
    array_free(&part->modules);
    array_free(&part->frames);
    array_free(&part->stacks);
    array_free(&part->names);
    array_free(&part->running);
    array_for_each (fact, &part->facts) {
        free(fact->key);
        free(fact->value);
    }
    array_free(&part->facts);
}

int capture_merge(const struct merge_input *inputs, size_t count, const struct sink *sink)
{
    struct merge_part *parts = calloc(count, sizeof(*parts));
    struct merge *merge = calloc(1, sizeof(*merge));
    part_heap heap = {0};
    int result = -1;

    if (parts && merge) {
        merge->parts = parts;
        merge->sink = sink;
        result = open_parts(merge, inputs, count) ?: merge_begin(merge) ?: interleave(merge, &heap) ?: merge_end(merge);
        for (size_t i = 0; i < merge->count; i++)
            close_part(&parts[i]);
    } else {
        fail_no_memory();
    }
    array_free(&heap);
    free(merge);
    free(parts);
    return result;
}

bool capture_is_prefix(int fd, int longer_fd)
{
    char own[4096], other[sizeof(own)];

    for (off_t offset = 0;;) {
        ssize_t size = pread(fd, own, sizeof(own), offset);

        if (size <= 0)
            return !size && offset;
        if (pread(longer_fd, other, (size_t)size, offset) != size ||
            memcmp(own, other, (size_t)size))
            return false;
        offset += size;
    }
}
