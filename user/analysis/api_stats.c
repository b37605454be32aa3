#include "analysis/api_stats.h"

#include "analysis/api_balance.h"
#include "analysis/api_quantiles.h"
#include "analysis/replay.h"
#include "base/hash.h"
#include "base/text.h"
#include "capture/facts.h"

#define MAX_STEP_GROUPS 1000

struct place {
    uint32_t row; /* from 1 */
    uint64_t least_ns;
};

struct tally {
    const struct summary *summary;
    enum api_grouping grouping;
    struct api_stats *stats;
    struct map places; /* by a hash of what tells rows apart */
    struct api_quantiles quantiles;
    struct api_scales scales;
};

bool api_was_recorded(const struct summary *summary)
{
    return dictionary_fact(&summary->dictionary, 0, FACT_API);
}

static struct api_row empty_row(const struct tally *tally, const struct event *event)
{
    const struct summary *summary = tally->summary;
    const struct record *record = event->record;
    struct api_row row = {dictionary_name(&summary->dictionary, record->api.name),
                          record->api.category};
    uint32_t step = open_step_of(event->process);

    if (tally->grouping == API_BY_PROCESS || tally->grouping == API_BY_THREAD)
        row.process = ledger_process(summary->ledger, record->process);
    if (tally->grouping == API_BY_THREAD)
        row.tid = record->tid;
    if (tally->grouping == API_BY_STEP && step) {
        uint32_t width = (MAX(summary->step_count, 1) - 1) / MAX_STEP_GROUPS + 1;
        row.last_step = step;
        row.step = step - (step - 1) % width;
    }
    return row;
}

/* By the name's text, since each of the captures that were merged has its own id for it. */
static struct place *place_of(struct tally *tally, const struct api_row *row)
{
    uint64_t group = pack_pair(row->process ? row->process->id : row->step, row->tid);
    struct place *place = map_ensure(&tally->places, hash_text(row->name, group));

    if (!place || place->row)
        return place;
    *place = (struct place){(uint32_t)tally->stats->rows.count + 1, UINT64_MAX};
    return array_push(&tally->stats->rows, *row) ? NULL : place;
}

static void add_transfer(struct api_stats *stats, const struct api_record *call)
{
    if ((call->category != API_COPY && call->category != API_SET) || call->repeats_parent ||
        call->status || call->ending == API_NEVER_RETURNED)
        return;
    struct api_transfer *transfer =
        call->category == API_SET ? &stats->sets : &stats->copies[call->direction];
    transfer->calls++;
    transfer->bytes += call->bytes;
}

static int add_time(struct tally *tally, struct place *place, const struct event *event)
{
    const struct record *record = event->record;
    struct api_row *row = &tally->stats->rows.items[place->row - 1];
    uint64_t duration = record->time - record->api.start;

    row->timed++;
    row->errors += record->api.status && row->category != API_OTHER;
    row->total_ns += duration;
    row->self_ns += duration - record->api.nested_ns;
    row->max_ns = MAX(row->max_ns, duration);
    place->least_ns = MIN(place->least_ns, duration);
    return api_quantiles_add(&tally->quantiles, place->row, duration)
               ?: api_scales_add(&tally->scales, record, row->name, open_step_of(event->process));
}

static int on_event(void *context, const struct event *event)
{
    struct tally *tally = context;
    struct api_stats *stats = tally->stats;
    const struct api_record *call = &event->record->api;

    if (event->record->kind != RECORD_API_CALL)
        return 0;
    struct api_row empty = empty_row(tally, event);
    struct place *place = place_of(tally, &empty);
    if (!place)
        return -1;
    struct api_row *row = &stats->rows.items[place->row - 1];
    row->last_step = MAX(row->last_step, empty.last_step);
    row->calls++;
    row->never_returned += call->ending == API_NEVER_RETURNED;
    row->untimed += call->ending == API_END_UNSEEN;
    add_transfer(stats, call);
    return call->ending == API_RETURNED ? add_time(tally, place, event) : 0;
}

static int by_group_and_time(const void *left, const void *right)
{
    const struct api_row *a = left, *b = right;

    if (a->process != b->process)
        return COMPARE(a->process->id, b->process->id);
    if (a->tid != b->tid || a->step != b->step)
        return COMPARE(pack_pair(a->tid, a->step), pack_pair(b->tid, b->step));
    return COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

static void finish_rows(const struct tally *tally)
{
    struct api_stats *stats = tally->stats;
    const struct place *place;

    map_for_each (place, &tally->places) {
        struct api_row *row = &stats->rows.items[place->row - 1];
        struct api_series series = {place->row, row->timed, place->least_ns, row->max_ns};

        stats->calls += row->calls;
        stats->never_returned += row->never_returned;
        stats->untimed += row->untimed;
        if (!row->timed)
            continue;
        row->mean_ns = row->total_ns / row->timed;
        row->p50_ns = api_quantile(&tally->quantiles, &series, 50);
        row->p99_ns = api_quantile(&tally->quantiles, &series, 99);
    }
    array_sort(&stats->rows, by_group_and_time);
}

static void read_cost(const struct summary *summary, struct api_stats *stats)
{
    const char *text = dictionary_fact(&summary->dictionary, 0, FACT_API_COST);
    char *rest;

    if (!text)
        return;
    stats->cost_ns = strtoull(text, &rest, 10);
    stats->cost_inside_ns = strtoull(rest, NULL, 10);
}

int api_stats_build(const struct summary *summary, enum api_grouping grouping,
                    struct api_stats *stats)
{
    const char *choice = dictionary_fact(&summary->dictionary, 0, FACT_API);
    struct tally tally = {summary, grouping, stats, MAP_OF(struct place)};

    *stats = (struct api_stats){0};
    if (!choice)
        return 0;
    api_quantiles_init(&tally.quantiles);
    api_scales_init(&tally.scales);
    int status = summary_replay(summary, &(struct observer){on_event, .context = &tally}, NULL);
    if (status) {
        api_stats_free(stats);
    } else {
        finish_rows(&tally);
        read_cost(summary, stats);
        stats->balance =
            api_scales_read(&tally.scales, summary, text_starts_with(choice, API_USUAL));
    }
    api_scales_free(&tally.scales);
    api_quantiles_free(&tally.quantiles);
    map_clear(&tally.places);
    return status;
}

void api_stats_free(struct api_stats *stats)
{
    array_free(&stats->rows);
}
