#include "analysis/fragmentation.h"

#include "analysis/pool_layout.h"
#include "analysis/site_line.h"
#include "base/error.h"
#include "base/units.h"

#define SPANS 32
#define FEWEST_ALLOCATIONS 12
#define FEWEST_STEPS 4
#define LEAST_GROWTH_BYTES (UINT64_C(8) << 20)
#define NAMED_PINS 3

/* The most that a pool had in some run of its allocations. */
struct level {
    uint64_t reserved, live;
};

/* Its clock is the pool's count of allocations, so it needs neither steps nor times. */
struct pool_history {
    uint64_t allocations;
    unsigned thinnings; /* each halved the number of spans */
    struct level spans[SPANS];
};

struct pool_growth {
    struct level before, after;
};

static void *start_watching(const struct summary *summary)
{
    struct map *histories = malloc(sizeof(*histories));

    (void)summary;
    if (histories)
        *histories = MAP_OF(struct pool_history);
    else
        fail_no_memory();
    return histories;
}

static void stop_watching(void *histories)
{
    map_clear(histories);
    free(histories);
}

static struct level higher(struct level a, struct level b)
{
    return (struct level){MAX(a.reserved, b.reserved), MAX(a.live, b.live)};
}

static int follow_pool(void *histories, const struct event *event)
{
    const struct book *book = event->book;

    if (!book || !book->pool.has_reserved || book->layer == LAYER_ATB)
        return 0;
    struct pool_history *history = map_ensure(histories, (uintptr_t)book);
    if (!history)
        return -1;
    if (history->allocations >> history->thinnings == SPANS) {
        for (size_t i = 0; i < SPANS; i++)
            history->spans[i] = i < SPANS / 2
                                    ? higher(history->spans[2 * i], history->spans[2 * i + 1])
                                    : (struct level){0};
        history->thinnings++;
    }
    struct level *span = &history->spans[history->allocations++ >> history->thinnings];
    *span = higher(*span, (struct level){book->pool.reserved_bytes,
                                         book->pool.allocated_bytes + book->pool.awaiting_bytes});
    return 0;
}

const struct watcher fragmentation_watcher = {
    start_watching, stop_watching, {.event = follow_pool}, RECORD_BIT(RECORD_ALLOC)};

/* The first half is the base, since every pool grows as its job warms up. */
static bool keeps_growing(const struct pool_history *history, struct pool_growth *growth)
{
    size_t count = ((history->allocations - 1) >> history->thinnings) + 1;
    struct level quarters[4] = {0};

    for (size_t i = 0; i < count; i++)
        quarters[4 * i / count] = higher(quarters[4 * i / count], history->spans[i]);
    struct level before = higher(quarters[0], quarters[1]),
                 after = higher(quarters[2], quarters[3]);
    *growth = (struct pool_growth){before, after};
    if (history->allocations < FEWEST_ALLOCATIONS || quarters[2].reserved <= before.reserved ||
        quarters[3].reserved <= quarters[2].reserved)
        return false;

    uint64_t grown = after.reserved - before.reserved;
    return grown >= MAX(LEAST_GROWTH_BYTES, before.reserved / 10) &&
           after.live - MIN(before.live, after.live) <= grown / 4 &&
           after.live <= after.reserved - after.reserved / 5;
}

static bool is_expandable(const struct book *pool)
{
    array_for_each (segment, &pool->process->segments)
        if (segment->pool == pool && segment->kind == SEGMENT_MAPPING)
            return true;
    return false;
}

const char *fragmentation_advice(const struct book *pool)
{
    if (pool->layer == LAYER_PTA && !is_expandable(pool))
        return "Set PYTORCH_NPU_ALLOC_CONF=expandable_segments:True, or allocate the blocks that "
               "live long before the large temporary ones.";
    return "Allocate the blocks that live long before the large temporary ones, and pad requests "
           "to a few sizes.";
}

static int describe_layout(const struct summary *summary, struct finding *finding,
                           const struct pool_layout *layout)
{
    if (!layout->knows_gaps)
        return finding_add_evidence(finding, "Its gaps are unknown, since not all of its segments "
                                             "and blocks were traced.");
    if (finding_add_evidence(
            finding, "The pool has %s%s reserved and %s live; its largest gap%s is %s.",
            layout->pool.has_totals && !layout->pool.has_reserved ? "at most " : "",
            label_bytes(layout->pool.reserved_bytes).text,
            label_bytes(layout->pool.allocated_bytes).text,
            layout->covers_pool ? "" : " in the segments that were traced",
            label_bytes(layout->largest_gap).text))
        return -1;
    for (size_t i = 0; i < MIN(layout->pins.count, NAMED_PINS); i++) {
        const struct pin *pin = &layout->pins.items[i];

        if (pin->pinned_bytes < layout->pins.items->pinned_bytes / 10)
            break;
        if (finding_add_evidence(
                finding, "%s pins %s in %s segment%s, with %s in %s block%s.",
                site_line(summary, pin->site).text, label_bytes(pin->pinned_bytes).text,
                label_count(pin->segments).text, plural(pin->segments),
                label_bytes(pin->bytes).text, label_count(pin->blocks).text, plural(pin->blocks)) ||
            (summary_listed(summary, pin->site) && array_push(&finding->sites, pin->site)))
            return -1;
    }
    return 0;
}

int fragmentation_add_evidence(const struct summary *summary, struct finding *finding,
                               const struct book *pool, struct moment moment)
{
    pool_layout_list layouts;
    int result = pool_layouts_at(&layouts, summary, moment, pool);

    if (!result && layouts.count)
        result = describe_layout(summary, finding, layouts.items);
    pool_layouts_free(&layouts);
    return result;
}

static int add_finding(const struct summary *summary, finding_list *findings,
                       const struct pool_layout *layout, struct pool_growth growth)
{
    const struct book *pool = layout->book;
    struct finding *finding = finding_add(
        findings, FINDING_FRAGMENTATION,
        "The %s pool keeps growing, from %s to %s, while it never has more than %s live",
        layer_name(pool->layer), label_bytes(growth.before.reserved).text,
        label_bytes(growth.after.reserved).text,
        label_bytes(MAX(growth.before.live, growth.after.live)).text);

    if (!finding)
        return -1;
    finding->book = pool;
    finding->process = pool->process;
    finding->weight = growth.after.reserved - growth.before.reserved;
    return describe_layout(summary, finding, layout)
               ?: finding_advise(finding, "%s `report --view fragmentation` has the segments.",
                                 fragmentation_advice(pool));
}

static bool is_fragmenting(const struct summary *summary, const struct book *book,
                           struct pool_growth *growth)
{
    const struct pool_history *history =
        map_find(watch_state(&summary->watch, &fragmentation_watcher), (uintptr_t)book);
    uint32_t steps = steps_count(&book->process->steps);

    return history && (!steps || steps >= FEWEST_STEPS) && keeps_growing(history, growth);
}

int find_fragmentation(struct summary *summary, finding_list *findings)
{
    pool_layout_list layouts;
    struct pool_growth growth;
    bool any = false;

    array_for_each (book, &summary->books)
        any |= is_fragmenting(summary, *book, &growth);
    if (!any)
        return 0;
    int result = pool_layouts_at(&layouts, summary, (struct moment){MOMENT_BEFORE_TEARDOWN}, NULL);
    array_for_each (layout, &layouts)
        if (!result && is_fragmenting(summary, layout->book, &growth))
            result = add_finding(summary, findings, layout, growth);
    pool_layouts_free(&layouts);
    return result;
}
