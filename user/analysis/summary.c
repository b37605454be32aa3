#include "analysis/summary.h"

#include "analysis/book_order.h"
#include "analysis/diagnosis.h"
#include "analysis/passes.h"
#include "analysis/stack_limits.h"
#include "base/error.h"
#include "base/units.h"
#include "capture/reader.h"

#include <stdio.h>
#include <xxhash.h>

uint64_t summary_site_id(const struct summary *summary, const struct site *site)
{
    const struct stack *stack = dictionary_stack(&summary->dictionary, site->stack);
    const char *layer = layer_name(site->book->layer);
    uint64_t id = XXH3_64bits_withSeed(layer, strlen(layer), site->unsampled);

    for (uint32_t i = 0; i < stack->depth; i++)
        id = frame_hash(dictionary_frame(&summary->dictionary, stack->frames[i]), id);
    return id;
}

static int compare_books(const void *left, const void *right)
{
    return book_order(*(const struct book *const *)left, *(const struct book *const *)right);
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = ((const struct listed_site *)left)->site;
    const struct site *b = ((const struct listed_site *)right)->site;
    struct site_figures x = site_estimate(a), y = site_estimate(b);

    return COMPARE(y.live_bytes, x.live_bytes) ?: COMPARE(y.bytes_at_peak, x.bytes_at_peak) ?:
           site_order(a, b);
}

static int list_book(struct summary *summary, const struct book *book)
{
    array_for_each (site, &book->sites) {
        struct listed_site listed = {*site, summary_site_id(summary, *site)};
        bool in_chosen_steps = (*site)->allocations || (*site)->failed || (*site)->ooms;

        if (in_chosen_steps && array_push(&summary->sites, listed))
            return -1;
    }
    return array_push(&summary->books, book);
}

/* A data loader's inferred steps should not outnumber those of the training that it feeds. */
static void count_steps(struct summary *summary, const struct steps *steps)
{
    enum step_source source = steps->plan->source;

    if (source > summary->step_source) {
        summary->step_source = source;
        summary->step_count = 0;
    }
    if (source == summary->step_source)
        summary->step_count = MAX(summary->step_count, steps_count(steps));
}

static int list_process(struct summary *summary, const struct process *process)
{
    count_steps(summary, &process->steps);
    array_for_each (book, &process->books)
        if ((*book)->visible && list_book(summary, *book))
            return -1;
    return array_push(&summary->processes, process);
}

static bool covers_pid(const struct summary *summary, uint32_t pid)
{
    if (filter_has_process(&summary->options.filter, pid, -1))
        return true;
    array_for_each (process, &summary->processes)
        if ((*process)->pid == pid)
            return true;
    return false;
}

static void filter_gaps(struct summary *summary)
{
    size_t kept = 0;

    array_for_each (gap, &summary->gaps)
        if (covers_pid(summary, gap->pid))
            summary->gaps.items[kept++] = *gap;
    summary->gaps.count = kept;
}

static void filter_losses(struct summary *summary)
{
    size_t kept = 0;

    array_for_each (loss, &summary->losses) {
        if (loss->process_id)
            loss->process = ledger_process(summary->ledger, loss->process_id);
        if (!loss->process || loss->process->visible)
            summary->losses.items[kept++] = *loss;
    }
    summary->losses.count = kept;
}

static int index_sites(struct summary *summary)
{
    for (size_t i = 0; i < summary->sites.count; i++) {
        size_t *index = map_ensure(&summary->site_indexes, (uintptr_t)summary->sites.items[i].site);

        if (!index)
            return -1;
        *index = i;
    }
    return 0;
}

const struct listed_site *summary_listed(const struct summary *summary, const struct site *site)
{
    const size_t *index = map_find(&summary->site_indexes, (uintptr_t)site);

    return index ? &summary->sites.items[*index] : NULL;
}

static int list_results(struct summary *summary)
{
    for (uint32_t i = 0; i < ledger_process_count(summary->ledger); i++) {
        const struct process *process = ledger_process(summary->ledger, i + 1);

        if (process->visible && list_process(summary, process))
            return -1;
    }
    array_sort(&summary->books, compare_books);
    array_sort(&summary->sites, compare_sites);
    filter_gaps(summary);
    filter_losses(summary);
    summary->totals = ledger_totals(summary->ledger);
    return index_sites(summary);
}

static bool has_chosen_step(const struct summary *summary)
{
    array_for_each (process, &summary->processes)
        if ((*process)->steps.plan->source == summary->step_source &&
            step_choice_count(&summary->options.filter.steps, 1, (*process)->steps.latest))
            return true;
    return false;
}

/* The last step that was dropped, or 0 if --steps chooses none of those. */
static uint32_t chosen_steps_dropped_until(const struct summary *summary)
{
    const struct step_choice *choice = &summary->options.filter.steps;
    uint32_t last = 0;

    array_for_each (process, &summary->processes)
        if ((*process)->steps.plan->source == summary->step_source)
            last = MAX(last, (*process)->steps.dropped);
    return last && choice->spans.count && step_choice_count(choice, 1, last) ? last : 0;
}

static void check_step_options(struct summary *summary)
{
    char *warning = summary->step_warning;
    size_t size = sizeof(summary->step_warning);
    uint32_t dropped = chosen_steps_dropped_until(summary);

    if (summary->step_rule.kind != STEP_RULE_AUTOMATIC && !summary->step_count)
        snprintf(warning, size,
                 "--step-on %s matched nothing, so time windows stand in for steps.%s",
                 summary->step_on,
                 summary->step_rule.kind == STEP_RULE_PYTHON
                     ? " A function is seen only if it allocates, opens a record_function range or "
                       "is sampled by --python-trace."
                     : "");
    else if (summary->options.filter.steps.spans.count && !has_chosen_step(summary))
        snprintf(warning, size, "--steps matched nothing: the capture has %u step%s.",
                 summary->step_count, plural(summary->step_count));
    else if (dropped)
        snprintf(warning, size, "The steps up to %u were dropped; choose among the later ones.",
                 dropped);
}

struct summary *summary_new(const char *capture_path, int fd, const struct summary_options *options)
{
    struct summary *summary = calloc(1, sizeof(*summary));

    if (!summary) {
        fail_no_memory();
        return NULL;
    }
    dictionary_init(&summary->dictionary);
    summary->site_indexes = MAP_OF(size_t);
    summary->fd = fd;
    summary->length = CAPTURE_WHOLE_FILE;
    if (options)
        summary->options = *options;
    if (!keep_text(&summary->path, capture_path))
        return summary;
    summary_free(summary);
    return NULL;
}

struct summary *summary_build(const char *capture_path, int fd,
                              const struct summary_options *options, struct progress *progress)
{
    struct summary *summary = summary_new(capture_path, fd, options);

    if (!summary || passes_read(summary, progress) || check_stack_limits(summary) ||
        list_results(summary) || diagnose(summary)) {
        summary_free(summary);
        return NULL;
    }
    check_step_options(summary);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    free((char *)summary->start.host);
    free((char *)summary->start.kernel);
    free((char *)summary->start.architecture);
    free((char *)summary->start.tool_version);
    free((char *)summary->start.step_on);
    array_for_each (notice, &summary->notices)
        free(*notice);
    array_free(&summary->notices);
    array_free(&summary->processes);
    array_free(&summary->books);
    array_free(&summary->sites);
    array_free(&summary->losses);
    array_free(&summary->gaps);
    array_free(&summary->failed_frees.sorted);
    findings_free(&summary->findings);
    array_free(&summary->gates);
    array_free(&summary->unused_rules);
    array_free(&summary->activities);
    watch_free(&summary->watch);
    map_clear(&summary->site_indexes);
    dictionary_free(&summary->dictionary);
    ledger_free(summary->ledger);
    step_plans_free(&summary->plans);
    free(summary->path);
    free(summary);
}

bool summary_is_complete(const struct summary *summary)
{
    array_for_each (gap, &summary->gaps)
        if (gap->hides_blocks)
            return false;
    return summary->finished && !summary->totals.lost_events && !summary->has_blind_spots;
}

bool summary_has_device(const struct summary *summary, int32_t device)
{
    return device_set_has(&summary->start.devices, device) &&
           device_set_has(&summary->options.filter.devices, device);
}

int summary_replay(const struct summary *summary, const struct observer *observer,
                   struct progress *progress)
{
    struct ledger *ledger = passes_book(summary, observer, progress);

    if (!ledger)
        return -1;
    ledger_free(ledger);
    return 0;
}

/* Some of what the filter hides is known only at the end of a pass. */
bool summary_shows(const struct summary *summary, const struct event *event)
{
    const struct record *record = event->record;

    if (record->kind == RECORD_GAP)
        return covers_pid(summary, record->gap.pid);
    if (event->book || (record->kind != RECORD_FREE && record->kind != RECORD_FREE_FAILED))
        return true;
    const struct process *process = ledger_process(summary->ledger, record->process);
    const struct book *book = process->strays[record->memory.layer].book;
    return book && book->visible;
}
