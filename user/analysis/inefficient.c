#include "analysis/inefficient.h"

#include "analysis/replay.h"

/* Numbers one layer's operators in a process, and its events outside any, from 1. */
struct sequence {
    uint64_t index;
    bool in_operator;
    bool has_allocation, has_free;       /* among the events that are not finished yet */
    uint64_t last_allocation, last_free; /* finished ones; 0 if there is none */
};

/* Indexes in the sequence, or 0. */
struct life {
    uint64_t allocation, last_access;
    bool used_elsewhere; /* than in the operator that allocated it */
    unsigned labels;
};

struct search {
    const struct summary *summary;
    struct inefficient_blocks *found;
    uint64_t idle_threshold;
    struct map sequences; /* by process and layer */
    struct map lives;     /* by block id */
};

static const struct family {
    enum layer layer;
    enum operator_source source;
} families[] = {
    {LAYER_PTA, OPERATOR_ATEN},
    {LAYER_TORCH_CPU, OPERATOR_ATEN},
    {LAYER_ATB, OPERATOR_ATB},
};

const char *inefficiency_name(enum inefficiency kind)
{
    static const char *const names[INEFFICIENCY_COUNT] = {
        [EARLY_ALLOCATION] = "early_allocation",
        [LATE_DEALLOCATION] = "late_deallocation",
        [TEMPORARY_IDLENESS] = "temporary_idleness",
    };

    return names[kind];
}

static bool is_covered(enum layer layer)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i].layer == layer)
            return true;
    return false;
}

static void finish_events(struct sequence *sequence)
{
    if (sequence->has_allocation)
        sequence->last_allocation = sequence->index;
    if (sequence->has_free)
        sequence->last_free = sequence->index;
    sequence->has_allocation = sequence->has_free = false;
}

/* As in msLeaks, operators do not nest: the end of an inner one ends the outer one too. */
static int on_operator(struct search *search, const struct record *record)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (families[i].source != record->op.source)
            continue;
        struct sequence *sequence =
            map_ensure(&search->sequences, pack_pair(record->process, families[i].layer));
        if (!sequence)
            return -1;
        sequence->in_operator = record->kind == RECORD_OPERATOR_START;
        if (sequence->in_operator)
            sequence->index++;
        else
            finish_events(sequence);
    }
    return 0;
}

static void judge_access(const struct search *search, struct life *life,
                         const struct sequence *sequence)
{
    if (life->last_access && sequence->index - life->last_access > search->idle_threshold)
        life->labels |= 1U << TEMPORARY_IDLENESS;
    life->last_access = sequence->index;
    if (life->used_elsewhere || sequence->index == life->allocation)
        return;
    life->used_elsewhere = true;
    if (life->allocation < sequence->last_free && sequence->last_free < sequence->index)
        life->labels |= 1U << EARLY_ALLOCATION;
}

static void judge_free(struct life *life, const struct sequence *sequence)
{
    if (life->last_access && life->last_access < sequence->last_allocation &&
        sequence->last_allocation < sequence->index)
        life->labels |= 1U << LATE_DEALLOCATION;
}

static int conclude(struct search *search, const struct block *block)
{
    const struct life *life = map_find(&search->lives, block->id);

    if (!life)
        return 0;
    unsigned labels = life->labels;
    map_remove(&search->lives, block->id);
    if (!labels)
        return 0;

    struct noted_block noted = note_block(search->summary, block);
    noted.detail = labels;
    for (enum inefficiency kind = 0; kind < INEFFICIENCY_COUNT; kind++)
        if (labels >> kind & 1 && site_shares_add(&search->found->by_kind[kind], &noted))
            return -1;
    return block_list_add(&search->found->list, noted);
}

static int follow(struct search *search, const struct block *block, const struct sequence *sequence)
{
    if (!replay_shows_book(search->summary, block->site->book) ||
        !replay_shows_block(search->summary, block))
        return 0;
    struct life *life = map_ensure(&search->lives, block->id);
    if (!life)
        return -1;
    life->allocation = sequence->index;
    return 0;
}

static int on_block_event(struct search *search, const struct event *event, enum layer layer)
{
    const struct record *record = event->record;
    struct sequence *sequence = map_ensure(&search->sequences, pack_pair(record->process, layer));

    if (!sequence)
        return -1;
    sequence->has_allocation |= record->kind == RECORD_ALLOC;
    sequence->has_free |= record->kind == RECORD_FREE;
    if (!sequence->in_operator) {
        sequence->index++;
        finish_events(sequence);
    }
    if (!event->block)
        return 0;
    if (record->kind == RECORD_ALLOC)
        return follow(search, event->block, sequence);

    struct life *life = map_find(&search->lives, event->block->id);
    if (!life)
        return 0;
    if (record->kind == RECORD_FREE) {
        judge_free(life, sequence);
        return conclude(search, event->block);
    }
    search->found->accesses++;
    search->found->inferred_accesses += record->access.inferred;
    judge_access(search, life, sequence);
    return 0;
}

static int on_event(void *context, const struct event *event)
{
    struct search *search = context;
    enum layer layer;

    if (event->replaced && conclude(search, event->replaced))
        return -1;
    switch (event->record->kind) {
    case RECORD_OPERATOR_START:
    case RECORD_OPERATOR_END:
        return on_operator(search, event->record);
    case RECORD_ALLOC:
    case RECORD_FREE:
        layer = event->record->memory.layer;
        break;
    case RECORD_ACCESS:
        if (!event->block)
            return 0;
        layer = event->block->site->book->layer;
        search->found->other_accesses += !is_covered(layer);
        break;
    default:
        return 0;
    }
    return is_covered(layer) ? on_block_event(search, event, layer) : 0;
}

static int on_block_left(void *context, const struct block *block, uint64_t address, uint64_t time)
{
    (void)address;
    (void)time;
    return conclude(context, block);
}

int inefficient_find(struct inefficient_blocks *found, const struct summary *summary,
                     uint64_t idle_threshold)
{
    struct search search = {summary, found, idle_threshold, MAP_OF(struct sequence),
                            MAP_OF(struct life)};
    struct replay replay = {{on_event, .block_left = on_block_left, .context = &search}};

    *found = (struct inefficient_blocks){0};
    int result = replay_run(summary, &replay);
    map_clear(&search.sequences);
    map_clear(&search.lives);
    block_list_sort(&found->list);
    for (enum inefficiency kind = 0; kind < INEFFICIENCY_COUNT; kind++)
        site_shares_sort(&found->by_kind[kind]);
    return result;
}

void inefficient_free(struct inefficient_blocks *found)
{
    block_list_free(&found->list);
    for (enum inefficiency kind = 0; kind < INEFFICIENCY_COUNT; kind++)
        site_shares_free(&found->by_kind[kind]);
}
