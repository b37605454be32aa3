#include "analysis/step_leaks.h"

#include "analysis/replay.h"

#define FIRST_CHECKED_STEP 2

struct search {
    const struct summary *summary;
    struct step_leaks *leaks;
    struct map launches;    /* before each live block that is checked, by its id */
    struct map ended_steps; /* the latest, by process */
};

bool layer_has_step_checks(enum layer layer)
{
    return layer == LAYER_PTA || layer == LAYER_ATB || layer == LAYER_MINDSPORE ||
           layer == LAYER_TORCH_CPU;
}

static int follow(struct search *search, const struct block *block)
{
    const struct book *book = block->site->book;

    if (!layer_has_step_checks(book->layer) || block->latest_step < FIRST_CHECKED_STEP ||
        !replay_shows_book(search->summary, book) || !replay_shows_block(search->summary, block))
        return 0;
    uint64_t *launches = map_ensure(&search->launches, block->id);
    if (!launches)
        return -1;
    *launches = book->process->launches;
    return 0;
}

/* Judging a block as it goes spares a walk over all of them at the end of each step. */
static int judge(struct search *search, const struct block *block, bool was_freed)
{
    const uint64_t *launches = map_find(&search->launches, block->id);

    if (!launches)
        return 0;
    const uint32_t *ended = map_find(&search->ended_steps, block->site->book->process->id);
    uint64_t kernel = *launches;
    map_remove(&search->launches, block->id);
    if (!ended || *ended <= block->latest_step)
        return 0;

    struct noted_block leak = note_block(search->summary, block);
    leak.step = block->latest_step;
    leak.detail = kernel;
    search->leaks->freed_blocks += was_freed;
    search->leaks->freed_bytes += was_freed ? block->size : 0;
    return block_list_add(&search->leaks->list, leak);
}

static int on_event(void *context, const struct event *event)
{
    if (!event->block)
        return 0;
    if (event->replaced && judge(context, event->replaced, true))
        return -1;
    if (event->record->kind == RECORD_ALLOC)
        return follow(context, event->block);
    return event->record->kind == RECORD_FREE ? judge(context, event->block, true) : 0;
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    uint32_t *ended = map_ensure(&((struct search *)context)->ended_steps, process->id);

    (void)time;
    if (!ended)
        return -1;
    *ended = step->number;
    return 0;
}

static int on_block_left(void *context, const struct block *block, uint64_t address, uint64_t time)
{
    (void)address;
    (void)time;
    return judge(context, block, false);
}

int step_leaks_find(struct step_leaks *leaks, const struct summary *summary)
{
    struct search search = {summary, leaks, MAP_OF(uint64_t), MAP_OF(uint32_t)};
    struct replay replay = {{on_event, on_step_ended, on_block_left, &search}};

    *leaks = (struct step_leaks){0};
    int result = replay_run(summary, &replay);
    map_clear(&search.launches);
    map_clear(&search.ended_steps);
    block_list_sort(&leaks->list);
    return result;
}

void step_leaks_free(struct step_leaks *leaks)
{
    block_list_free(&leaks->list);
}
