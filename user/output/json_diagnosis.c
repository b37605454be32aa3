#include "output/json_diagnosis.h"

#include "analysis/book_order.h"
#include "analysis/capacity.h"
#include "analysis/sampling.h"
#include "analysis/site_line.h"
#include "analysis/site_trace.h"
#include "base/text.h"
#include "base/units.h"
#include "output/json_parts.h"

#include <inttypes.h>
#include <math.h>

/* Whole bytes, unless that would hide a slow leak. */
static void add_rate(struct json *json, cJSON *object, const char *key, bool known, double rate)
{
    if (known && rate > 0 && rate < 1)
        json_add(json, object, key, cJSON_CreateNumber(rate));
    else
        json_add_integer_if(json, object, key, known, round_to_count(rate));
}

static void add_site_ids(struct json *json, cJSON *item, const struct finding *finding)
{
    cJSON *ids = json_add(json, item, "sites", cJSON_CreateArray());
    struct map seen = MAP_OF(bool);

    /* Ranks have the same ids. */
    array_for_each (site, &finding->sites) {
        const struct listed_site *listed = summary_listed(json->summary, *site);
        uint64_t id = listed ? listed->id : summary_site_id(json->summary, *site);
        bool *is_listed = map_ensure(&seen, id);
        char text[17];

        json->failed |= !is_listed;
        if (!is_listed || *is_listed)
            continue;
        *is_listed = true;
        snprintf(text, sizeof(text), "%016" PRIx64, id);
        json_add(json, ids, NULL, cJSON_CreateString(text));
    }
    map_clear(&seen);
}

static cJSON *finding_item(struct json *json, const struct finding *finding)
{
    const struct process *process = finding->book ? finding->book->process : finding->process;
    cJSON *item = cJSON_CreateObject();

    json_add_text(json, item, "kind", finding_kind_name(finding->kind));
    add_site_ids(json, item, finding);
    json_add_text(json, item, "text", finding->text);
    json_add_bool(json, item, "estimated", finding_is_estimated(finding));
    cJSON *evidence = json_add(json, item, "evidence", cJSON_CreateArray());
    array_for_each (sentence, &finding->evidence)
        json_add(json, evidence, NULL, json_create_text(*sentence));
    json_add_text(json, item, "line",
                  finding->sites.count ? site_line(json->summary, finding->sites.items[0]).text
                                       : NULL);
    json_add_text(json, item, "advice", finding->advice);
    json_add_integer_if(json, item, "pid", process, process ? process->pid : 0);
    json_add_integer_if(json, item, "rank", process && process->rank >= 0,
                        process ? (uint64_t)process->rank : 0);
    json_add_text(json, item, "layer", finding->book ? layer_name(finding->book->layer) : NULL);
    return item;
}

static cJSON *gate_item(struct json *json, const struct gate *gate)
{
    cJSON *item = cJSON_CreateObject();

    json_add_text(json, item, "name", gate_name(gate->kind));
    json_add_text(json, item, "result", gate_result_name(gate->result));
    json_add_text(json, item, "reason", gate->why);
    if (gate->limit) {
        json_add_text(json, item, "layer",
                      gate->limit->has_layer ? layer_name(gate->limit->layer) : NULL);
        json_add_integer(json, item, "limit_bytes", gate->limit->bytes);
    }
    return item;
}

static cJSON *device_item(struct json *json, const struct outlook *outlook)
{
    const struct device_memory *driver = outlook->driver;
    double room = (double)outlook->room;
    cJSON *item = cJSON_CreateObject();

    json_add_integer(json, item, "pid", outlook->process->pid);
    json_add_integer(json, item, "process", outlook->process->id);
    json_add_integer(json, item, "device", (uint64_t)outlook->device);
    json_add_integer(json, item, "capacity_bytes", outlook->capacity);
    json_add_integer_if(json, item, "driver_time_ns", driver, driver ? driver->time : 0);
    json_add_integer_if(json, item, "driver_used_bytes", driver,
                        driver ? driver->total - MIN(driver->free, driver->total) : 0);
    json_add_integer_if(json, item, "explained_bytes", driver, driver ? driver->traced_bytes : 0);
    json_add_integer(json, item, "room_bytes", outlook->room);
    json_add_integer_if(
        json, item, "steps_until_full", outlook->bytes_per_step > 0,
        outlook->bytes_per_step > 0 ? round_to_count(floor(room / outlook->bytes_per_step)) : 0);
    json_add_integer_if(
        json, item, "seconds_until_full", outlook->bytes_per_hour > 0,
        outlook->bytes_per_hour > 0 ? round_to_count(3600 * room / outlook->bytes_per_hour) : 0);
    return item;
}

void json_write_diagnosis(struct json *json)
{
    const struct summary *summary = json->summary;
    struct outlook outlook;

    fputs(",\n \"scope\": ", json->out);
    text_write_json(json->out, summary->scope);

    json_begin_list(json, "findings");
    array_for_each (finding, &summary->findings)
        if (!finding->suppressed)
            json_write_item(json, finding_item(json, finding));
    json_end_list(json);

    json_begin_list(json, "suppressed_findings");
    array_for_each (finding, &summary->findings)
        if (finding->suppressed)
            json_write_item(json, finding_item(json, finding));
    json_end_list(json);

    json_begin_list(json, "gates");
    array_for_each (gate, &summary->gates)
        json_write_item(json, gate_item(json, gate));
    json_end_list(json);

    json_begin_list(json, "unused_suppressions");
    array_for_each (rule, &summary->unused_rules)
        json_write_item(json, json_create_text(*rule));
    json_end_list(json);

    json_begin_list(json, "devices");
    array_for_each (book, &summary->books)
        if (book_is_first_on_device(*book) && outlook_of(summary, *book, &outlook))
            json_write_item(json, device_item(json, &outlook));
    json_end_list(json);
}

static void add_history(struct json *json, cJSON *site, const struct judgement *judgement)
{
    const struct history *history = judgement->history;
    const struct timeline *timeline = judgement->timeline;
    bool is_timed = timeline->by_time && timeline->has_times;
    cJSON *item = json_add(json, site, "history", cJSON_CreateObject());

    json_add_integer_if(json, item, "first_step", !timeline->by_time, timeline->first_step);
    json_add_integer_if(json, item, "steps_per_point", !timeline->by_time, history_stride(history));
    json_add_integer_if(json, item, "start_ns", is_timed, timeline->start_ns);
    json_add_integer_if(json, item, "ns_per_point", is_timed,
                        history_stride(history) * timeline->tick_ns);
    cJSON *low = json_add(json, item, "low_bytes", cJSON_CreateArray());
    cJSON *high = json_add(json, item, "high_bytes", cJSON_CreateArray());
    for (size_t i = 0; i < history_length(history); i++) {
        json_add_integer(json, low, NULL, history_at(history, i).low);
        json_add_integer(json, high, NULL, history_at(history, i).high);
    }
}

static void add_release(struct json *json, cJSON *site, const struct listed_site *listed)
{
    const struct site_trace *trace = listed->judgement.trace;
    const struct timeline *timeline = listed->judgement.timeline;
    double count = (double)trace->old_frees;
    cJSON *item = json_add(json, site, "release", cJSON_CreateObject());

    json_add_integer(json, item, "drops", trace->drops);
    json_add_integer(json, item, "most_bytes", trace->crest_bytes);
    json_add_integer_if(json, item, "mean_life_steps", !timeline->by_time,
                        round_to_count(trace->total_age / count));
    json_add_integer_if(json, item, "longest_life_steps", !timeline->by_time, trace->longest_age);
    json_add_integer_if(json, item, "mean_life_ns", timeline->has_times,
                        round_to_count(trace->total_life_ns / count));
    json_add_integer_if(json, item, "longest_life_ns", timeline->has_times, trace->longest_life_ns);
    if (trace->freeing_stack)
        json_add_stacks(json, json_add(json, item, "freed_by", cJSON_CreateObject()),
                        &(struct site){.book = listed->site->book, .stack = trace->freeing_stack});
    else
        json_add_null(json, item, "freed_by");
}

static void add_course(struct json *json, cJSON *object, const struct listed_site *listed)
{
    const struct judgement *judgement = &listed->judgement;

    add_rate(json, object, "bytes_per_step", judgement->has_bytes_per_step,
             judgement->bytes_per_step);
    add_rate(json, object, "bytes_per_hour", judgement->has_bytes_per_hour,
             judgement->bytes_per_hour);
    if (judgement->verdict == VERDICT_LATE_RELEASE)
        add_release(json, object, listed);
    /* The other sites, which are most, have nothing to show. */
    if (judgement->verdict != VERDICT_TRANSIENT && judgement->verdict != VERDICT_STARTUP)
        add_history(json, object, judgement);
}

/* Whatever is estimated is in here alone, so that no reader can take it for a count. */
static void add_estimate(struct json *json, cJSON *site, const struct listed_site *listed)
{
    struct site_figures figures = site_estimate(listed->site);
    cJSON *item = json_add(json, site, "estimate", cJSON_CreateObject());

    json_add_integer(json, item, "allocations", figures.allocations);
    json_add_integer(json, item, "live_blocks", figures.live_blocks);
    json_add_integer(json, item, "live_bytes", figures.live_bytes);
    json_add_integer(json, item, "live_bytes_error", site_estimate_error(listed->site));
    json_add_integer(json, item, "freed_after_steps_bytes", figures.teardown_bytes);
    json_add_integer(json, item, "bytes_at_peak", figures.bytes_at_peak);
    add_course(json, item, listed);
    json_add_null(json, site, "bytes_per_step");
    json_add_null(json, site, "bytes_per_hour");
}

void json_add_judgement(struct json *json, cJSON *site, const struct listed_site *listed)
{
    json_add_text(json, site, "verdict", verdict_name(listed->judgement.verdict));
    json_add_text(json, site, "reason", listed->judgement.reason);
    json_add_bool(json, site, "suppressed", listed->judgement.suppressed);
    if (site_is_estimated(listed->site)) {
        add_estimate(json, site, listed);
        return;
    }
    add_course(json, site, listed);
    json_add_null(json, site, "estimate");
}
