#include "analysis/intervals.h"

struct open_interval {
    const struct process *process; /* NULL unless it is running and has been heard of */
    uint32_t own_markers;
    uint64_t from, first_block;
    char *marker;
    struct map tallies; /* by the site's address */
};

struct cutter {
    const struct summary *summary;
    const struct marker_choice *markers;
    int (*visit)(void *context, const struct interval *interval);
    void *context;
    struct callers callers;
    ARRAY(struct open_interval) open; /* by process id */
    uint32_t shared_markers;
    const char *shared_marker;
    uint64_t shared_from, next_time;
};

static int end_interval(struct cutter *cutter, struct open_interval *open, uint64_t time)
{
    struct interval interval = {open->process, cutter->shared_markers + open->own_markers,
                                open->from, MAX(time, open->from), open->marker};
    const struct tally *tally;
    int status = 0;

    map_for_each (tally, &open->tallies)
        status = status
                     ?: tallies_add_site(&interval.tallies, &cutter->callers,
                                         (const struct site *)(uintptr_t)map_key_of(tally), *tally);
    status = status ?: tallies_finish(&interval.tallies) ?: cutter->visit(cutter->context, &interval);
    array_free(&interval.tallies);
    map_clear(&open->tallies);
    free(open->marker);
    open->marker = NULL;
    open->from = time;
    open->first_block = 0;
    return status;
}

static int cut_all(struct cutter *cutter, uint64_t time, const char *marker)
{
    array_for_each (open, &cutter->open)
        if (open->process && (end_interval(cutter, open, time) || keep_text(&open->marker, marker)))
            return -1;
    cutter->shared_markers++;
    cutter->shared_marker = marker;
    cutter->shared_from = time;
    return 0;
}

/* UINT64_MAX if there is none inside the filter's range. */
static uint64_t first_time_from(const struct cutter *cutter, uint64_t earliest)
{
    uint64_t first = UINT64_MAX;

    array_for_each (time, &cutter->markers->times)
        if (*time >= earliest && filter_has_time(&cutter->summary->options.filter, *time))
            first = MIN(first, *time);
    return first;
}

static int cut_until(struct cutter *cutter, uint64_t time)
{
    for (; cutter->next_time <= time;
         cutter->next_time = first_time_from(cutter, cutter->next_time + 1))
        if (cut_all(cutter, cutter->next_time, "given"))
            return -1;
    return 0;
}

static bool uses_own_markers(const struct marker_choice *markers)
{
    return !markers->times.count && !markers->marks.count;
}

static bool is_marker(const struct marker_choice *markers, const struct record *record)
{
    if ((record->kind != RECORD_MARK && record->kind != RECORD_RANGE_START) ||
        record->mark.source != MARK_MSTX)
        return false;
    array_for_each (name, &markers->marks)
        if (record->mark.message && !strcmp(*name, record->mark.message))
            return true;
    return uses_own_markers(markers) && record->kind == RECORD_MARK;
}

static int count_call(struct open_interval *open, const struct event *event)
{
    const struct block *block = event->block, *gone = event->replaced;

    if (event->record->kind == RECORD_FREE)
        gone = block;
    if (gone && open->first_block && gone->id >= open->first_block) {
        struct tally *tally = map_find(&open->tallies, (uintptr_t)gone->site);

        if (tally) {
            tally->persistent += (uint64_t)event->parts_left - 1;
            tally->persistent_bytes -= gone->size;
        }
    }
    if (event->record->kind != RECORD_ALLOC)
        return 0;
    struct tally *tally = map_ensure(&open->tallies, (uintptr_t)block->site);
    if (!tally)
        return -1;
    *tally = (struct tally){tally->allocations + 1, tally->bytes + block->size,
                            tally->persistent + 1, tally->persistent_bytes + block->size};
    open->first_block = open->first_block ?: block->id;
    return 0;
}

static int on_event(void *context, const struct event *event)
{
    struct cutter *cutter = context;
    const struct record *record = event->record;

    if (!filter_has_time(&cutter->summary->options.filter, record->time))
        return 0;
    if (cut_until(cutter, record->time))
        return -1;
    if (record->kind == RECORD_MARKER && uses_own_markers(cutter->markers))
        return cut_all(cutter, record->time, "SIGUSR1");
    if (!event->process || event->process->ended)
        return 0;

    struct open_interval *open = &cutter->open.items[event->process->id];
    if (!open->process) {
        *open = (struct open_interval){event->process, .tallies = MAP_OF(struct tally),
                                       .from = cutter->shared_from};
        if (keep_text(&open->marker, cutter->shared_marker))
            return -1;
    }
    if (is_marker(cutter->markers, record)) {
        int status = end_interval(cutter, open, record->time);

        open->own_markers++;
        return status ?: keep_text(&open->marker, record->mark.message ?: "");
    }
    return event->block ? count_call(open, event) : 0;
}

static int on_process_ending(void *context, const struct process *process, uint64_t time)
{
    struct cutter *cutter = context;
    uint64_t end = MIN(time, filter_end_time(&cutter->summary->options.filter));
    int status = cut_until(cutter, end);

    if (status || !cutter->open.items)
        return status;
    struct open_interval *open = &cutter->open.items[process->id];
    if (open->process)
        status = end_interval(cutter, open, end);
    open->process = NULL;
    return status;
}

int intervals_replay(const struct summary *summary, const struct marker_choice *markers,
                     int (*visit)(void *context, const struct interval *interval), void *context)
{
    struct cutter cutter = {summary,
                            markers,
                            visit,
                            context,
                            CALLERS_OF(summary),
                            .shared_from = summary->options.filter.from.time};
    struct observer observer = {
        .event = on_event, .process_ending = on_process_ending, .context = &cutter};
    int status = 0;

    cutter.next_time = first_time_from(&cutter, 0);
    for (uint32_t id = 0; !status && id <= ledger_process_count(summary->ledger); id++)
        status = array_push(&cutter.open, (struct open_interval){0});
    status = status ?: summary_replay(summary, &observer, NULL);
    array_for_each (open, &cutter.open) {
        map_clear(&open->tallies);
        free(open->marker);
    }
    array_free(&cutter.open);
    callers_free(&cutter.callers);
    return status;
}
