/* What the recording did not see, so that nobody takes its figures for more than they are. */
#include "base/text.h"
#include "capture/facts.h"
#include "output/terminal_views.h"

#define MAX_LIBRARIES 3
#define MAX_NOTICES 4

struct unseen {
    struct screen *screen;
    const struct summary *summary;
    bool has_title;
};

struct library_gaps {
    uint64_t count, longest;
    bool hides_blocks;
};

/* The screen to write an item to. The first item brings the section's title. */
static struct screen *next_item(struct unseen *unseen)
{
    if (!unseen->has_title)
        screen_section(unseen->screen, "Not seen");
    unseen->has_title = true;
    return unseen->screen;
}

static void write_losses(struct unseen *unseen)
{
    const struct summary *summary = unseen->summary;
    const struct ledger_totals *totals = &summary->totals;

    if (!summary->finished)
        screen_wrapped(next_item(unseen), STYLE_WARNING,
                       "  Anything after %s: the capture is cut off, or still being written.",
                       label_duration(summary->duration_ns).text);
    if (totals->lost_events)
        screen_wrapped(next_item(unseen), STYLE_WARNING,
                       "  %s lost event%s: the figures can be too high or too low. Record with a "
                       "larger --buffer.",
                       label_count(totals->lost_events).text, plural(totals->lost_events));
    if (totals->lost_stacks)
        screen_wrapped(
            next_item(unseen), STYLE_WARNING,
            "  %s lost stack%s: the memory is still counted. Record with a larger --buffer, or %s.",
            label_count(totals->lost_stacks).text, plural(totals->lost_stacks),
            summary->sample_bytes ? "a larger --sample-stacks" : "with --sample-stacks 1M");
    if (totals->unreadable_messages)
        screen_wrapped(next_item(unseen), STYLE_WARNING,
                       "  %s mstx message%s could not be read, so steps may be missing.",
                       label_count(totals->unreadable_messages).text,
                       plural(totals->unreadable_messages));
}

static void write_library_gaps(struct unseen *unseen, uint32_t module,
                               const struct library_gaps *gaps)
{
    const char *path = dictionary_module_path(&unseen->summary->dictionary, module);

    screen_wrapped(next_item(unseen), gaps->hides_blocks ? STYLE_WARNING : STYLE_PLAIN,
                   "  Calls into %s before its probes were live: %s gap%s of up to %s.%s",
                   path ? text_base_name(path) : "a library", label_count(gaps->count).text,
                   plural(gaps->count), label_duration(gaps->longest).text,
                   gaps->hides_blocks ? " To see its first call, have its folder in "
                                        "LD_LIBRARY_PATH when the recording starts."
                                      : "");
}

static void write_gaps(struct unseen *unseen)
{
    size_t module_count = unseen->summary->dictionary.module_paths.count + 1, libraries = 0;
    struct library_gaps *by_module = calloc(module_count, sizeof(*by_module));

    if (!by_module) {
        unseen->screen->failed = true;
        return;
    }
    array_for_each (gap, &unseen->summary->gaps) {
        by_module[gap->module].count++;
        by_module[gap->module].hides_blocks |= gap->hides_blocks;
        by_module[gap->module].longest = MAX(by_module[gap->module].longest, gap->to - gap->from);
    }
    for (int urgent = 1; urgent >= 0; urgent--)
        for (uint32_t module = 0; module < module_count; module++)
            if (by_module[module].count && by_module[module].hides_blocks == urgent &&
                ++libraries <= MAX_LIBRARIES)
                write_library_gaps(unseen, module, &by_module[module]);
    if (libraries > MAX_LIBRARIES)
        screen_line(unseen->screen, STYLE_DIM, "  ... and gaps in %zu more: see --json",
                    libraries - MAX_LIBRARIES);
    free(by_module);
}

static void write_unknown_blocks(struct unseen *unseen)
{
    uint64_t late = 0, unmatched = 0, inconsistencies = 0;

    array_for_each (process, &unseen->summary->processes)
        late += (*process)->attached_late;
    array_for_each (book, &unseen->summary->books) {
        unmatched += (*book)->unmatched_frees;
        inconsistencies += (*book)->inconsistencies;
    }
    if (late)
        screen_wrapped(next_item(unseen), STYLE_PLAIN,
                       "  Memory from before the attach: %s process%s already running.",
                       label_count(late).text, late == 1 ? " was" : "es were");
    if (unmatched)
        screen_wrapped(next_item(unseen), STYLE_PLAIN,
                       "  The allocations behind %s unmatched free%s, whose sizes are unknown.",
                       label_count(unmatched).text, plural(unmatched));
    if (inconsistencies)
        screen_wrapped(next_item(unseen), STYLE_WARNING,
                       "  The end of %s block%s whose address was allocated again.",
                       label_count(inconsistencies).text, plural(inconsistencies));
}

static void write_heap_minimum(struct unseen *unseen)
{
    const char *least = dictionary_fact(&unseen->summary->dictionary, 0, FACT_HOST_HEAP);
    uint64_t size;

    if (least && !parse_integer(least, UINT64_MAX, &size) && size)
        screen_wrapped(next_item(unseen), STYLE_PLAIN, "  Heap blocks under %s, by --min-size.",
                       label_bytes(size).text);
}

static void write_sampling(struct unseen *unseen)
{
    const struct summary *summary = unseen->summary;
    uint64_t allocations = 0, unsampled = 0;

    array_for_each (book, &summary->books) {
        allocations += (*book)->allocations;
        unsampled += (*book)->unsampled ? (*book)->unsampled->allocations : 0;
    }
    if (summary->sample_bytes)
        screen_wrapped(next_item(unseen), STYLE_PLAIN,
                       "  The stacks of %s of %s allocation%s, by --sample-stacks: sites are "
                       "estimates, and books are exact. Blocks of %s or more all have stacks.",
                       label_count(unsampled).text, label_count(allocations).text,
                       plural(allocations), label_bytes(summary->sample_bytes).text);
}

static void write_notices(struct unseen *unseen)
{
    size_t count = unseen->summary->notices.count;

    for (size_t i = 0; i < MIN(count, MAX_NOTICES); i++)
        screen_wrapped(next_item(unseen), STYLE_WARNING, "  %s", unseen->summary->notices.items[i]);
    if (count > MAX_NOTICES)
        screen_line(unseen->screen, STYLE_DIM, "  ... and %zu more notice%s: see --json",
                    count - MAX_NOTICES, plural(count - MAX_NOTICES));
}

void view_unseen(struct screen *screen, const struct summary *summary)
{
    struct unseen unseen = {.screen = screen, .summary = summary};

    write_losses(&unseen);
    write_gaps(&unseen);
    write_unknown_blocks(&unseen);
    write_heap_minimum(&unseen);
    write_sampling(&unseen);
    write_notices(&unseen);
}
