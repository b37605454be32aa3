#include "analysis/oom.h"

#include "analysis/holders.h"
#include "analysis/replay.h"
#include "base/error.h"
#include "base/units.h"

/* A pool asks the driver what is free just before it gives up, even if only its own limit refused.
 */
#define POOL_QUESTION_NS NS_PER_SECOND
/* Less than this cannot have filled an Ascend device. */
#define SMALLEST_DEVICE_BYTES (UINT64_C(1) << 30)
/* Every pool has some idle memory, and the driver keeps some of every device. */
#define TELLING_IDLE_PERCENT 5
#define TELLING_UNEXPLAINED_PERCENT 10
#define AMPLE_ROOM_PERCENT 5

struct inquest {
    const struct summary *summary;
    struct post_mortem *next, *end;
};

const char *oom_cause_name(enum oom_cause cause)
{
    static const char *const names[OOM_CAUSE_COUNT] = {
        [OOM_LIVE] = "live",
        [OOM_FRAGMENTATION] = "fragmentation",
        [OOM_CACHED] = "cached",
        [OOM_UNEXPLAINED] = "unexplained",
    };

    return names[cause];
}

static void *start_watching(const struct summary *summary)
{
    struct post_mortems *ooms = calloc(1, sizeof(*ooms));

    (void)summary;
    if (!ooms)
        fail_no_memory();
    return ooms;
}

static void stop_watching(void *state)
{
    array_free(&((struct post_mortems *)state)->kept);
    free(state);
}

static int keep_oom(void *state, const struct event *event)
{
    struct post_mortems *ooms = state;

    if (event->record->kind != RECORD_OOM)
        return 0;
    const struct oom *oom = array_last(&event->process->ooms);
    const struct device_memory *told = process_device_memory(event->process, event->book->device);
    uint64_t lead = oom->request.layer == LAYER_HAL ? 0 : POOL_QUESTION_NS;
    struct post_mortem kept = {.request = oom->request, .site = oom->site};

    /* Later than its record, it could have seen books that the summary never had. */
    kept.request.failed_at = MIN(kept.request.failed_at, oom->time);
    if (told && told->time + lead >= kept.request.failed_at) {
        kept.use.knows_free = true;
        kept.told = *told;
    }
    ooms->count++;
    ooms->kept.count -= ooms->kept.count == MAX_POST_MORTEMS;
    kept.number = ooms->count;
    return array_push(&ooms->kept, kept);
}

const struct watcher oom_watcher = {start_watching, stop_watching, {.event = keep_oom}};

const struct post_mortems *summary_ooms(const struct summary *summary)
{
    return watch_state(&summary->watch, &oom_watcher);
}

const struct post_mortem *oom_numbered(const struct summary *summary, uint64_t number)
{
    const struct post_mortems *ooms = summary_ooms(summary);

    if (!ooms->count)
        fail("the capture has no out-of-memory failure, or the filters hide it; try --at peak");
    else if (!number || number == ooms->count)
        return array_last(&ooms->kept);
    else if (number > ooms->count)
        fail("there is no out-of-memory failure %s: the capture has %s; --view oom lists them",
             label_count(number).text, label_count(ooms->count).text);
    else if (number >= ooms->kept.count)
        fail("only the first %s out-of-memory failures and the last are kept; choose later ones "
             "with --from",
             label_count(ooms->kept.count - 1).text);
    else
        return &ooms->kept.items[number - 1];
    return NULL;
}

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
    const struct site *largest = NULL;

    array_for_each (site, &book->sites)
        if (!site_holds_segments(*site) && (!largest || (*site)->live_bytes > largest->live_bytes))
            largest = *site;
    if (!largest || largest->live_bytes <= oom->largest_site_bytes)
        return;
    oom->largest_site = replay_original_site(summary, largest);
    oom->largest_site_bytes = largest->live_bytes;
}

/* What one process's books on the device add up to. */
struct process_use {
    uint64_t hal, segments, tensors;
    bool has_totals;
};

static void count_pool(const struct summary *summary, struct post_mortem *oom,
                       const struct book *book, uint64_t *most_idle)
{
    const struct book *original = replay_original_book(summary, book);
    uint64_t idle = book->pool.has_reserved ? pool_cached_bytes(&book->pool) : 0;

    oom->use.older += (uint64_t)MAX(book->pool.unseen_bytes, 0);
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
        if (book->layer == LAYER_HAL) {
            use.hal = book->live_bytes;
            continue;
        }
        use.segments += book->pool.segment_bytes;
        use.tensors += book->live_bytes + book->pool.awaiting_bytes;
        use.has_totals |= book->pool.has_totals;
        count_pool(summary, oom, book, most_idle);
    }
    return use;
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
        uint64_t live = less(own.hal, own.segments) + own.tensors;
        use->live += live;
        use->live_elsewhere += is_asker ? 0 : live;
        if (!is_asker)
            continue;
        oom->step = open_step_of(process);
        use->may_hide_older = process->attached_late && !own.has_totals;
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
    uint64_t idle = use->own_idle + use->other_idle, seen = use_explained(use);
    uint64_t size = oom->request.size;
    uint64_t shortfall = use->free < size ? size - use->free : size;

    if (unseen_outweighs(oom, seen) ||
        (!use->capacity && size < less(SMALLEST_DEVICE_BYTES, seen + use->older)))
        return OOM_UNEXPLAINED;
    if (size && idle >= shortfall &&
        is_percent_of(idle, TELLING_IDLE_PERCENT, seen + use_unexplained(use)))
        return use->own_idle >= use->other_idle ? OOM_FRAGMENTATION : OOM_CACHED;
    if (unseen_outweighs(oom, use->live) || (!use->capacity && use->may_hide_older))
        return OOM_UNEXPLAINED;
    return OOM_LIVE;
}

static int before_record(void *context, const struct ledger *ledger, const struct record *record)
{
    struct inquest *inquest = context;

    for (; inquest->next < inquest->end; inquest->next++) {
        if (record && record->time <= inquest->next->request.failed_at)
            break;
        measure(inquest->summary, inquest->next, ledger);
        inquest->next->cause = judge(inquest->next);
    }
    return 0;
}

static int compare_failures(const void *left, const void *right)
{
    const struct post_mortem *a = left, *b = right;

    return COMPARE(a->request.failed_at, b->request.failed_at) ?: COMPARE(a->number, b->number);
}

int ooms_examine(struct summary *summary)
{
    struct post_mortems *ooms = watch_state(&summary->watch, &oom_watcher);

    if (!ooms->count)
        return 0;
    array_sort(&ooms->kept, compare_failures);
    for (size_t i = 0; i < ooms->kept.count; i++)
        ooms->kept.items[i].number = i + 1 < ooms->kept.count ? i + 1 : ooms->count;

    struct inquest inquest = {summary, ooms->kept.items, ooms->kept.items + ooms->kept.count};
    return replay_run(summary, &(struct replay){{.context = &inquest}, before_record});
}
