#include "analysis/passes.h"

#include "analysis/step_survey.h"
#include "base/error.h"
#include "base/hot_path.h"
#include "capture/reader.h"
#include "ledger/time_range.h"

/* Shows one pass as a half of the whole progress bar. */
struct half_bar {
    struct progress *whole;
    bool is_second;
};

struct first_pass {
    struct summary *summary;
    struct step_survey *survey;
    struct mark_search *marks;
    const struct sink *onlooker; /* can be NULL */
};

struct booking {
    struct ledger *ledger;
    const struct watch *watch; /* can be NULL */
};

static void update_half(void *context, uint64_t done, uint64_t total)
{
    const struct half_bar *half = context;

    if (half->whole && half->whole->update)
        half->whole->update(half->whole->context, half->is_second * total + done, 2 * total);
}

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

static int choose_step_rule(struct summary *summary)
{
    const char *recorded = summary->start.step_on;

    summary->step_on = summary->options.step_on ?: recorded;
    if (step_rule_parse(&summary->step_rule, summary->step_on))
        return fail("the step rule of %s is not valid; give another with --step-on", summary->path);
    if (summary->step_rule.kind == STEP_RULE_SYMBOL && summary->step_on &&
        strcmp(summary->step_on, recorded ?: ""))
        return fail("--step-on %s needs a probe of its own, which %s was recorded without; record "
                    "again with it, or use mstx:, python: or every:",
                    summary->step_on, summary->path);
    return 0;
}

static int keep_loss(struct summary *summary, const struct record *record)
{
    struct loss loss = {
        .process_id = record->process,
        .events = record->loss.events,
        .from = record->loss.since,
        .to = record->time,
    };

    return array_push(&summary->losses, loss);
}

static int keep_gap(struct summary *summary, const struct record *record)
{
    struct gap gap = {record->gap.pid, record->gap.module, record->gap.since, record->time,
                      record->gap.hides_blocks};

    return array_push(&summary->gaps, gap);
}

static int keep_fact(struct summary *summary, const struct record *record)
{
    summary->sample_bytes = MAX(summary->sample_bytes, sample_bytes_in(&record->fact));
    if (summary->sample_bytes && summary->step_rule.kind == STEP_RULE_PYTHON)
        return fail("--step-on %s needs every stack, and %s was recorded with --sample-stacks; "
                    "use mstx: or every:",
                    summary->step_on, summary->path);
    return dictionary_push(&summary->dictionary, record);
}

static int keep_record(struct summary *summary, const struct record *record)
{
    switch (record->kind) {
    case RECORD_START:
        return keep_start(&summary->start, record->start) ?: choose_step_rule(summary);
    case RECORD_END:
        summary->finished = true;
        return 0;
    case RECORD_LOSS:
        return keep_loss(summary, record);
    case RECORD_FACT:
        return keep_fact(summary, record);
    case RECORD_GAP:
        return keep_gap(summary, record);
    case RECORD_NOTICE:
        summary->has_blind_spots |= record->notice.hides_events;
        return array_push(&summary->notices, NULL)
                   ?: keep_text(array_last(&summary->notices), record->notice.text);
    default:
        return dictionary_push(&summary->dictionary, record);
    }
}

/* Out of line, since allocations and frees are nearly all of a capture and need none of it. */
RARE_PATH static int note_other_record(const struct first_pass *pass, const struct record *record)
{
    const char *wanted = pass->summary->options.step_on;

    if (record->kind == RECORD_START &&
        (!wanted || !strcmp(wanted, record->start->step_on ?: "auto")))
        step_survey_use_carried(pass->survey);
    return mark_search_push(pass->marks, record) ?: keep_record(pass->summary, record);
}

static int on_first_pass(void *context, const struct record *record)
{
    const struct first_pass *pass = context;

    pass->summary->duration_ns = record->time;
    if ((pass->onlooker && pass->onlooker->push(pass->onlooker->context, record)) ||
        (record->kind != RECORD_ALLOC && record->kind != RECORD_FREE &&
         note_other_record(pass, record)))
        return -1;
    return activities_push(&pass->summary->activities, record)
               ?: step_survey_push(pass->survey, record);
}

static int read_again(const struct summary *summary, struct sink sink, struct progress *progress)
{
    uint64_t length = summary->length;

    if (capture_read(summary->path, summary->fd, &length, &sink, progress))
        return -1;
    if (length != summary->length)
        return fail("%s changed while it was being read; try again on a copy", summary->path);
    return 0;
}

static int push_to_survey(void *survey, const struct record *record)
{
    return step_survey_push(survey, record);
}

/* It keeps no books, because where the steps lie is known only at the end. */
static int survey_steps(struct summary *summary, const struct sink *onlooker,
                        struct progress *progress)
{
    struct step_survey *survey =
        step_survey_new(&summary->step_rule, &summary->dictionary, &summary->plans);
    struct mark_search marks = {&summary->options.filter};
    struct sink sink = {on_first_pass, &(struct first_pass){summary, survey, &marks, onlooker}};
    bool again = false;

    if (!survey)
        return -1;
    int result = capture_read(summary->path, summary->fd, &summary->length, &sink, progress)
                     ?: mark_search_check(&marks, summary->duration_ns) ?: step_survey_end_pass(survey, &again);
    mark_search_free(&marks);
    if (!result && again)
        result = read_again(summary, (struct sink){push_to_survey, survey}, NULL)
                     ?: step_survey_end_pass(survey, &again);
    step_survey_free(survey);
    activities_finish(&summary->activities, summary->duration_ns);
    return result;
}

int passes_survey(struct summary *summary, const struct sink *onlooker)
{
    return survey_steps(summary, onlooker, NULL);
}

static int push_to_ledger(void *context, const struct record *record)
{
    const struct booking *booking = context;

    if (ledger_push(booking->ledger, record))
        return -1;
    if (!booking->watch || record->kind != RECORD_CARRIED)
        return 0;
    return watch_carried(booking->watch, booking->ledger, record);
}

static struct ledger *book(const struct summary *summary, const struct observer *observer,
                           const struct watch *watch, struct progress *progress)
{
    struct ledger *ledger = ledger_new(&(struct ledger_options){
        .filter = &summary->options.filter,
        .skipped_frees = &summary->failed_frees,
        .observer = observer,
        .plans = &summary->plans,
        .compares_sites = summary->options.compares_sites,
    });
    struct sink sink = {push_to_ledger, &(struct booking){ledger, watch}};

    if (ledger && (read_again(summary, sink, progress) || ledger_finish(ledger))) {
        ledger_free(ledger);
        return NULL;
    }
    return ledger;
}

struct ledger *passes_book(const struct summary *summary, const struct observer *observer,
                           struct progress *progress)
{
    return book(summary, observer, NULL, progress);
}

static int book_and_watch(struct summary *summary, struct progress *progress)
{
    struct observer observer = watch_observer(&summary->watch);

    if (watch_start(&summary->watch, summary))
        return -1;
    ledger_free(summary->ledger);
    summary->ledger = book(summary, &observer, &summary->watch, progress);
    return summary->ledger ? 0 : -1;
}

/* A free that fails has hidden its block for a moment, and a peak may have fallen in it. */
static int correct_for_failed_frees(struct summary *summary, struct progress *progress)
{
    array_for_each (position, &ledger_failed_frees(summary->ledger)->sorted)
        if (array_push(&summary->failed_frees.sorted, *position))
            return -1;
    return summary->failed_frees.sorted.count ? book_and_watch(summary, progress) : 0;
}

int passes_read(struct summary *summary, struct progress *progress)
{
    struct half_bar half = {progress};
    struct progress half_progress = {update_half, &half};

    if (survey_steps(summary, NULL, &half_progress))
        return -1;
    half.is_second = true;
    return book_and_watch(summary, &half_progress) ?: correct_for_failed_frees(summary, progress);
}
