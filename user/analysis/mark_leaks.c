#include "analysis/mark_leaks.h"

#include "analysis/replay.h"

struct search {
    const struct summary *summary;
    struct mark_leaks *leaks;
    const char *name;
    uint64_t start_index;
    uint64_t newest_block;
    struct map windows; /* by process; only the chosen ones have one */
};

struct window {
    struct search *search;
    struct marked_process *marked;
    uint64_t newest_block_at[MARKS_NEEDED];
};

static int check_block(void *context, const struct block *block)
{
    const struct window *window = context;
    const struct summary *summary = window->search->summary;
    const struct book *book = block->site->book;

    if (book->layer != LAYER_HAL || book->device == DEVICE_HOST ||
        block->id <= window->newest_block_at[0] || block->id > window->newest_block_at[1] ||
        !replay_shows_book(summary, book) || !replay_shows_block(summary, block))
        return 0;
    window->marked->blocks++;
    window->marked->bytes += block->size;
    return block_list_add(&window->search->leaks->list, note_block(summary, block));
}

static int on_mark(struct search *search, const struct process *process, uint64_t time)
{
    struct window *window = map_find(&search->windows, process->id);

    if (!window)
        return 0;
    uint64_t index = window->marked->marks++;
    if (index < search->start_index || index - search->start_index >= MARKS_NEEDED)
        return 0;
    index -= search->start_index;
    window->marked->times[index] = time;
    window->newest_block_at[index] = search->newest_block;
    window->marked->checked = index == MARKS_NEEDED - 1;
    return window->marked->checked ? process_walk_blocks(process, check_block, window) : 0;
}

static int on_event(void *context, const struct event *event)
{
    struct search *search = context;
    const struct record *record = event->record;

    if (record->kind == RECORD_ALLOC && event->block)
        search->newest_block = event->block->id;
    if (record->kind != RECORD_MARK || record->mark.source != MARK_MSTX || !record->mark.message ||
        strcmp(record->mark.message, search->name))
        return 0;
    return on_mark(search, event->process, record->time);
}

static int open_windows(struct search *search)
{
    array_for_each (process, &search->summary->processes)
        if (array_push(&search->leaks->processes, (struct marked_process){*process}))
            return -1;
    array_for_each (marked, &search->leaks->processes) {
        struct window *window = map_ensure(&search->windows, marked->process->id);

        if (!window)
            return -1;
        *window = (struct window){search, marked};
    }
    return 0;
}

int mark_leaks_find(struct mark_leaks *leaks, const struct summary *summary, const char *name,
                    uint64_t start_index)
{
    struct search search = {summary, leaks, name, start_index, .windows = MAP_OF(struct window)};

    *leaks = (struct mark_leaks){0};
    int result = open_windows(&search)
                     ?: replay_run(summary, &(struct replay){{on_event, .context = &search}});
    map_clear(&search.windows);
    block_list_sort(&leaks->list);
    return result;
}

void mark_leaks_free(struct mark_leaks *leaks)
{
    array_free(&leaks->processes);
    block_list_free(&leaks->list);
}
