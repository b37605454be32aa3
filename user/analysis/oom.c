#include "analysis/oom.h"

#include "analysis/dropped.h"
#include "analysis/oom_causes.h"
#include "base/error.h"
#include "base/units.h"

/* A pool asks the driver what is free just before it gives up, even if only its own limit refused.
 */
#define POOL_QUESTION_NS NS_PER_SECOND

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

const struct watcher oom_watcher = {
    start_watching, stop_watching, {.event = keep_oom}, RECORD_BIT(RECORD_OOM)};

const struct post_mortems *summary_ooms(const struct summary *summary)
{
    return watch_state(&summary->watch, &oom_watcher);
}

const struct post_mortem *oom_numbered(const struct summary *summary, uint64_t number)
{
    const struct post_mortems *ooms = summary_ooms(summary);

    if (!ooms->count && dropped_ooms(summary))
        fail(
            "memory ran out only in events that were dropped; give the run's *_oom*.mslk snapshot");
    else if (!ooms->count)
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
    return ooms_judge(summary, ooms);
}
