#include "analysis/summary.h"

#include "base/error.h"
#include "base/text.h"
#include "capture/reader.h"

#include <endian.h>
#include <xxhash.h>

static int keep_start(struct start_record *kept, const struct start_record *start)
{
    const char *texts[] = {start->host, start->kernel, start->architecture, start->tool_version,
                           start->step_on};
    char *copies[COUNT_OF(texts)];
    int result = 0;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        result |= keep_text(&copies[i], texts[i]);
    *kept = *start;
    kept->host = copies[0];
    kept->kernel = copies[1];
    kept->architecture = copies[2];
    kept->tool_version = copies[3];
    kept->step_on = copies[4];
    return result;
}

static int keep_notice(struct summary *summary, const char *notice)
{
    return array_push(&summary->notices, NULL) ?: keep_text(array_last(&summary->notices), notice);
}

static int keep_loss(struct summary *summary, const struct record *record)
{
    struct loss loss = {
        .process = record->process ? ledger_process(summary->ledger, record->process) : NULL,
        .events = record->loss.events,
        .from = record->loss.since,
        .to = record->time,
    };

    return !loss.process || loss.process->visible ? array_push(&summary->losses, loss) : 0;
}

static int keep_gap(struct summary *summary, const struct record *record)
{
    struct gap gap = {record->gap.pid, record->gap.module, record->gap.since, record->time};

    return array_push(&summary->gaps, gap);
}

static int on_first_pass(void *context, const struct record *record)
{
    struct summary *summary = context;

    summary->duration_ns = record->time;
    if (ledger_push(summary->ledger, record))
        return -1;
    switch (record->kind) {
    case RECORD_START:
        return keep_start(&summary->start, record->start);
    case RECORD_END:
        summary->finished = true;
        return 0;
    case RECORD_LOSS:
        return keep_loss(summary, record);
    case RECORD_GAP:
        return keep_gap(summary, record);
    case RECORD_NOTICE:
        return keep_notice(summary, record->notice);
    default:
        return dictionary_push(&summary->dictionary, record);
    }
}

static int read_first_pass(struct summary *summary, struct progress *progress)
{
    struct sink sink = {on_first_pass, summary};

    summary->ledger = ledger_new(&(struct ledger_options){.filter = &summary->filter});
    if (!summary->ledger ||
        capture_read(summary->path, summary->fd, &summary->length, &sink, progress))
        return -1;
    return ledger_finish(summary->ledger);
}

static int push_to_ledger(void *ledger, const struct record *record)
{
    return ledger_push(ledger, record);
}

/* Feeds a new ledger the records of the first pass, without the frees that failed. */
static struct ledger *read_again(const struct summary *summary, const struct observer *observer,
                                 struct progress *progress)
{
    struct ledger_options options = {&summary->filter, &summary->failed_frees, observer};
    struct ledger *ledger = ledger_new(&options);
    struct sink sink = {push_to_ledger, ledger};
    uint64_t length = summary->length;

    if (!ledger)
        return NULL;
    int result = capture_read(summary->path, summary->fd, &length, &sink, progress);
    if (!result && length != summary->length)
        result = fail("%s changed while it was being read; try again on a copy", summary->path);
    if (result || ledger_finish(ledger)) {
        ledger_free(ledger);
        return NULL;
    }
    return ledger;
}

/* A free that fails has hidden its block for a moment, and a peak may have fallen in it. */
static int correct_for_failed_frees(struct summary *summary, struct progress *progress)
{
    array_for_each (position, &ledger_failed_frees(summary->ledger)->sorted)
        if (array_push(&summary->failed_frees.sorted, *position))
            return -1;
    if (!summary->failed_frees.sorted.count)
        return 0;

    struct ledger *exact = read_again(summary, NULL, progress);
    if (!exact)
        return -1;
    array_for_each (loss, &summary->losses)
        if (loss->process)
            loss->process = ledger_process(exact, loss->process->id);
    ledger_free(summary->ledger);
    summary->ledger = exact;
    return 0;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static uint64_t site_id(const struct dictionary *dictionary, const struct site *site)
{
    const struct stack *stack = dictionary_stack(dictionary, site->stack);
    uint64_t id = hash_text(layer_name(site->book->layer), 0);

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);
        uint64_t address = htole64(frame->address);

        id = hash_text(frame->module_path ? text_base_name(frame->module_path) : "", id);
        id = XXH3_64bits_withSeed(&address, sizeof(address), id);
    }
    return id;
}

static int order_books(const struct book *a, const struct book *b)
{
    /* As unsigned numbers, the host and the unknown device come after the NPUs. */
    return COMPARE(a->process->id, b->process->id) ?: COMPARE(a->layer, b->layer) ?:
           COMPARE((uint32_t)a->device, (uint32_t)b->device);
}

static int compare_books(const void *left, const void *right)
{
    return order_books(*(const struct book *const *)left, *(const struct book *const *)right);
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = ((const struct listed_site *)left)->site;
    const struct site *b = ((const struct listed_site *)right)->site;

    return COMPARE(b->live_bytes, a->live_bytes) ?: COMPARE(b->bytes_at_peak, a->bytes_at_peak) ?:
           order_books(a->book, b->book) ?: COMPARE(a->stack, b->stack);
}

static int list_book(struct summary *summary, const struct book *book)
{
    array_for_each (site, &book->sites) {
        struct listed_site listed = {*site, site_id(&summary->dictionary, *site)};

        if (array_push(&summary->sites, listed))
            return -1;
    }
    return array_push(&summary->books, book);
}

static int list_process(struct summary *summary, const struct process *process)
{
    summary->step_count = MAX(summary->step_count, process->steps.count);
    array_for_each (book, &process->books)
        if ((*book)->visible && list_book(summary, *book))
            return -1;
    return array_push(&summary->processes, process);
}

static bool covers_pid(const struct summary *summary, uint32_t pid)
{
    if (filter_has_process(&summary->filter, pid, -1))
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
    summary->totals = ledger_totals(summary->ledger);
    return 0;
}

struct summary *summary_build(const char *capture_path, int fd, const struct filter *filter,
                              struct progress *progress)
{
    struct summary *summary = calloc(1, sizeof(*summary));

    if (!summary) {
        fail_no_memory();
        return NULL;
    }
    dictionary_init(&summary->dictionary);
    summary->fd = fd;
    summary->length = CAPTURE_WHOLE_FILE;
    if (filter)
        summary->filter = *filter;
    if (keep_text(&summary->path, capture_path) || read_first_pass(summary, progress) ||
        correct_for_failed_frees(summary, progress) || list_results(summary)) {
        summary_free(summary);
        return NULL;
    }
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
    dictionary_free(&summary->dictionary);
    ledger_free(summary->ledger);
    free(summary->path);
    free(summary);
}

bool summary_is_complete(const struct summary *summary)
{
    return summary->finished && !summary->totals.lost_events;
}

bool summary_has_device(const struct summary *summary, int32_t device)
{
    return device_set_has(&summary->start.devices, device) &&
           device_set_has(&summary->filter.devices, device);
}

int summary_replay(const struct summary *summary, const struct observer *observer,
                   struct progress *progress)
{
    struct ledger *ledger = read_again(summary, observer, progress);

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
