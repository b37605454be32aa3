#include "analysis/oom_causes.h"

#include "analysis/holders.h"
#include "analysis/replay.h"
#include "analysis/sampling.h"

/* Less than this cannot have filled an Ascend device. */
#define SMALLEST_DEVICE_BYTES (UINT64_C(1) << 30)
/* Every pool has some idle memory, and the driver keeps some of every device. */
#define TELLING_IDLE_PERCENT 5
#define TELLING_UNEXPLAINED_PERCENT 10
#define AMPLE_ROOM_PERCENT 5

struct inquest {
    const struct summary *summary;
    struct post_mortem *next, *end;
    struct map expansions; /* by process */
};

/*
 * An expandable segment grows piece by piece. The pieces that a pool has got by the time one is
 * refused are part of the request, and it gives them back.
 */
struct expansion {
    const struct site *site;
    uint64_t first_block, bytes;
    bool refused;
};

static uint64_t less(uint64_t bytes, uint64_t part)
{
    return bytes - MIN(bytes, part);
}

static bool is_percent_of(uint64_t part, unsigned percent, uint64_t whole)
{
    return part && part >= whole / 100 * percent;
}

static void find_largest_site(const struct summary *summary, struct post_mortem *oom,
                              const struct book *book)
{
    array_for_each (site, &book->sites) {
        uint64_t bytes = site_estimate(*site).live_bytes;

        if (bytes <= oom->largest_site_bytes || site_holds_segments(*site))
            continue;
        const struct site *original = replay_original_site(summary, *site);
        if (original == oom->pieces.site)
            continue;
        oom->largest_site = original;
        oom->largest_site_bytes = bytes;
    }
    if (!oom->largest_site && book->unsampled && book->unsampled->live_bytes) {
        oom->largest_site = replay_original_site(summary, book->unsampled);
        oom->largest_site_bytes = book->unsampled->live_bytes;
    }
}

static void count_leaks(const struct summary *summary, struct post_mortem *oom,
                        const struct book *book)
{
    array_for_each (site, &book->sites) {
        const struct site *original = replay_original_site(summary, *site);
        const struct listed_site *listed = summary_listed(summary, original);

        if (!listed || listed->judgement.verdict != VERDICT_LEAK || listed->judgement.suppressed ||
            listed->judgement.within_unsampled || site_holds_segments(*site))
            continue;
        uint64_t bytes = leaked_bytes(*site, &listed->judgement);
        oom->leaked += bytes;
        if (bytes > oom->largest_leak.bytes)
            oom->largest_leak = (struct site_share){original, .bytes = bytes};
    }
}

bool oom_follows_leaks(const struct post_mortem *oom)
{
    return oom->leaked > use_idle(&oom->use) && oom->leaked >= oom->request.size;
}

/* What one process's books on the device add up to. */
struct process_use {
    uint64_t hal, segments, tensors;
    bool has_totals;
    bool saw_asked_book; /* hand something out */
};

static void count_pool(const struct summary *summary, struct post_mortem *oom,
                       const struct book *book, uint64_t *most_idle)
{
    const struct book *original = replay_original_book(summary, book);
    uint64_t idle = book->pool.has_reserved ? pool_cached_bytes(&book->pool) : 0;

    oom->use.older += (uint64_t)MAX(book->pool.unseen_bytes, 0);
    oom->use.hides_idle |=
        layer_is_pool(book->layer) && book->allocations && !book->pool.has_reserved;
    if (original == oom->site->book) {
        oom->use.own_idle += idle;
        return;
    }
    oom->use.other_idle += idle;
    if (idle > *most_idle) {
        *most_idle = idle;
        oom->idlest_pool = original;
    }
}

static struct process_use count_process(const struct summary *summary, struct post_mortem *oom,
                                        const struct process *process, uint64_t *most_idle)
{
    struct process_use use = {0};

    array_for_each (each, &process->books) {
        const struct book *book = *each;

        /* ATB's blocks lie in memory that another book has, and tensors on the host in the heap. */
        if (!books_share_device(summary, book, oom->site->book) ||
            !replay_original_book(summary, book) ||
            (book->layer != oom->request.layer &&
             (book->layer == LAYER_ATB || layer_is_host_only(book->layer))))
            continue;
        find_largest_site(summary, oom, book);
        count_leaks(summary, oom, book);
        if (book->layer == LAYER_HAL) {
            use.hal = book->live_bytes;
            continue;
        }
        use.segments += book->pool.segment_bytes;
        use.tensors += book->live_bytes + book->pool.awaiting_bytes;
        use.has_totals |= book->pool.has_totals;
        use.saw_asked_book |=
            book->layer == oom->request.layer && (book->allocations || book->pool.has_reserved);
        count_pool(summary, oom, book, most_idle);
    }
    return use;
}

/* A pool that has said nothing may be older than the attach, or its calls may have no probes. */
static bool asked_pool_is_unseen(const struct post_mortem *oom, const struct process *asker,
                                 struct process_use own)
{
    return layer_is_pool(oom->request.layer) && !own.saw_asked_book &&
           (asker->attached_late || (own.hal && !own.has_totals));
}

static uint64_t capacity_of(const struct summary *summary, const struct book *book)
{
    const struct device_memory *told = process_device_memory(book->process, book->device);

    if (book->device == DEVICE_HOST)
        return 0;
    for (uint32_t id = 1; !told && id <= ledger_process_count(summary->ledger); id++) {
        struct book beside = {ledger_process(summary->ledger, id), book->device};

        if (books_share_device(summary, &beside, book))
            told = process_device_memory(beside.process, book->device);
    }
    return summary->options.diagnosis.capacity ?: told ? told->total : 0;
}

static void measure(const struct summary *summary, struct post_mortem *oom,
                    const struct ledger *ledger)
{
    struct device_use *use = &oom->use;
    uint64_t most_idle = 0;

    for (uint32_t id = 1; id <= ledger_process_count(ledger); id++) {
        const struct process *process = ledger_process(ledger, id);
        bool is_asker = id == oom->site->book->process->id;

        if (process->ended)
            continue;
        struct process_use own = count_process(summary, oom, process, &most_idle);
        own.hal = less(own.hal, is_asker ? oom->pieces.bytes : 0);
        uint64_t live = less(own.hal, own.segments) + own.tensors;
        use->live += live;
        use->live_elsewhere += is_asker ? 0 : live;
        if (!is_asker)
            continue;
        oom->step = open_step_of(process);
        use->may_hide_older = process->attached_late && !own.has_totals;
        use->hides_idle |= asked_pool_is_unseen(oom, process, own);
        /* The job can have freed something between the failure and its question. */
        if (use->knows_free)
            use->free = less(oom->told.free + oom->told.traced_bytes, own.hal);
    }
    use->capacity = capacity_of(summary, oom->site->book);
    uint64_t in_use =
        use->knows_free ? less(oom->told.total, use->free) : less(use->capacity, oom->request.size);
    use->outside = less(in_use, use_explained(use) + use->older);
    use->had_room =
        oom->request.layer != LAYER_HAL &&
        is_percent_of(less(use->free, oom->request.size), AMPLE_ROOM_PERCENT, use->capacity);
}

/* Whether what the trace did not see outweighs `seen`, and left no room for the request. */
static bool unseen_outweighs(const struct post_mortem *oom, uint64_t seen)
{
    const struct device_use *use = &oom->use;
    uint64_t unseen = use->had_room ? use->older : use_unexplained(use);

    if (!use->capacity)
        return unseen > seen;
    return unseen > seen && oom->request.size <= less(use->capacity, use->live) &&
           is_percent_of(unseen, TELLING_UNEXPLAINED_PERCENT, use->capacity);
}

static enum oom_cause judge(const struct post_mortem *oom)
{
    const struct device_use *use = &oom->use;
    uint64_t idle = use_idle(use), seen = use_explained(use);
    uint64_t size = oom->request.size;
    /* Pieces take all that is free, and do not show how much more was wanted. */
    uint64_t shortfall = use->free < size && !oom->pieces.bytes ? size - use->free : size;

    if (unseen_outweighs(oom, seen) ||
        (!use->capacity && size < less(SMALLEST_DEVICE_BYTES, seen + use->older)))
        return OOM_UNEXPLAINED;
    /* Idle memory would only have put the failure off by some steps. */
    if (size && idle >= shortfall && !oom_follows_leaks(oom) &&
        is_percent_of(idle, TELLING_IDLE_PERCENT, seen + use_unexplained(use)))
        return use->own_idle >= use->other_idle ? OOM_FRAGMENTATION : OOM_CACHED;
    if (unseen_outweighs(oom, use->live) || (!use->capacity && use->may_hide_older))
        return OOM_UNEXPLAINED;
    return OOM_LIVE;
}

static void count_expansion(const struct inquest *inquest, struct post_mortem *oom)
{
    const struct expansion *expansion =
        map_find(&inquest->expansions, oom->site->book->process->id);

    if (!oom->request.size_is_segment || !expansion || !expansion->refused)
        return;
    oom->pieces = (struct site_share){replay_original_site(inquest->summary, expansion->site),
                                      .bytes = expansion->bytes};
    oom->request.size += expansion->bytes;
}

static int before_record(void *context, const struct ledger *ledger, const struct record *record)
{
    struct inquest *inquest = context;

    for (; inquest->next < inquest->end; inquest->next++) {
        if (record && record->time <= inquest->next->request.failed_at)
            break;
        count_expansion(inquest, inquest->next);
        measure(inquest->summary, inquest->next, ledger);
        inquest->next->cause = judge(inquest->next);
    }
    return 0;
}

static int follow_expansions(void *context, const struct event *event)
{
    const struct record *record = event->record;
    const struct block *block = event->block;

    if (record->kind != RECORD_ALLOC && record->kind != RECORD_FREE &&
        record->kind != RECORD_ALLOC_FAILED)
        return 0;
    struct expansion *expansion =
        map_ensure(&((struct inquest *)context)->expansions, record->process);
    if (!expansion)
        return -1;
    if (record->kind == RECORD_ALLOC && layer_is_pool(record->memory.layer))
        *expansion = (struct expansion){0};
    if (record->memory.form != FORM_HANDLE)
        return 0;
    if (record->kind == RECORD_ALLOC_FAILED) {
        expansion->refused = expansion->site && expansion->site->stack == record->memory.stack;
    } else if (block && record->kind == RECORD_ALLOC) {
        if (block->site != expansion->site)
            *expansion = (struct expansion){block->site, block->id};
        expansion->bytes += block->size;
    } else if (block && block->site == expansion->site && block->id >= expansion->first_block) {
        expansion->bytes -= block->size;
    }
    return 0;
}

int ooms_judge(const struct summary *summary, struct post_mortems *ooms)
{
    struct inquest inquest = {summary, ooms->kept.items, ooms->kept.items + ooms->kept.count,
                              MAP_OF(struct expansion)};
    struct replay replay = {{follow_expansions, .context = &inquest}, before_record};
    int result = replay_run(summary, &replay);

    map_clear(&inquest.expansions);
    return result;
}
