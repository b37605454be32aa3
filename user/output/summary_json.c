#include "output/summary_json.h"

#include "base/error.h"
#include "base/text.h"
#include "capture/facts.h"
#include "ledger/carry.h"
#include "output/book_json.h"
#include "output/json_diagnosis.h"
#include "output/json_parts.h"
#include "output/oom_json.h"
#include "output/view_api.h"

#include <inttypes.h>

static cJSON *process_item(struct json *json, const struct process *process)
{
    cJSON *item = cJSON_CreateObject();

    json_add_integer(json, item, "pid", process->pid);
    json_add_integer(json, item, "process", process->id);
    json_add_text(json, item, "command", process->command);
    json_add_integer_if(json, item, "rank", process->rank >= 0, (uint64_t)process->rank);
    json_add_bool(json, item, "attached_late", process->attached_late);
    json_add_integer(json, item, "steps", steps_count(&process->steps));
    json_add_step_source(json, item, &process->steps);
    json_add_process_figures(json, item, process);
    return item;
}

static cJSON *book_item(struct json *json, const struct book *book)
{
    cJSON *item = cJSON_CreateObject();

    json_add_book_key(json, item, book);
    json_add_integer(json, item, "allocations", book->allocations);
    json_add_integer(json, item, "frees", book->frees);
    json_add_integer(json, item, "failed", book->failed);
    json_add_integer(json, item, "unmatched_frees", book->unmatched_frees);
    json_add_integer(json, item, "inconsistencies", book->inconsistencies);
    json_add_integer(json, item, "live_blocks", book->live_blocks);
    json_add_integer(json, item, "live_bytes", book->live_bytes);
    json_add_integer(json, item, "peak_bytes", book->peak_bytes);
    json_add_pool_figures(json, item, book);
    json_add_step_source(json, item, &book->process->steps);
    cJSON *rows = json_add(json, item, "steps", cJSON_CreateArray());
    array_for_each (row, &book->steps.rows)
        json_add_step_row(json, rows, row);
    return item;
}

static cJSON *site_item(struct json *json, const struct listed_site *listed)
{
    const struct site *site = listed->site;
    cJSON *item = cJSON_CreateObject();

    json_add_site_id(json, item, listed->id);
    json_add_book_key(json, item, site->book);
    json_add_judgement(json, item, listed);
    json_add_integer(json, item, "allocations", site->allocations);
    json_add_integer(json, item, "failed", site->failed);
    json_add_integer(json, item, "live_blocks", site->live_blocks);
    json_add_integer(json, item, "live_bytes", site->live_bytes);
    json_add_integer(json, item, "live_steps", site->live_steps);
    json_add_integer(json, item, "freed_after_steps_bytes", site->teardown_bytes);
    json_add_integer(json, item, "bytes_at_peak", site->bytes_at_peak);
    json_add_site_figures(json, item, site);
    json_add_stacks(json, item, site);
    return item;
}

static cJSON *loss_item(struct json *json, const struct loss *loss)
{
    cJSON *item = cJSON_CreateObject();

    json_add_integer_if(json, item, "pid", loss->process, loss->process ? loss->process->pid : 0);
    json_add_integer(json, item, "events", loss->events);
    json_add_integer(json, item, "from_ns", loss->from);
    json_add_integer(json, item, "to_ns", loss->to);
    return item;
}

static cJSON *gap_item(struct json *json, const struct gap *gap)
{
    cJSON *item = cJSON_CreateObject();

    json_add_integer(json, item, "pid", gap->pid);
    json_add_module(json, item, dictionary_module_path(&json->summary->dictionary, gap->module));
    json_add_integer(json, item, "from_ns", gap->from);
    json_add_integer(json, item, "to_ns", gap->to);
    return item;
}

static void write_dropped(FILE *out, const struct dropped *dropped)
{
    if (!dropped->any) {
        fputs(" \"dropped\": null,\n", out);
        return;
    }
    fprintf(out,
            " \"dropped\": {\"until_ns\": %" PRIu64 ", \"events\": %" PRIu64
            ", \"ended_processes\": %" PRIu64 ", \"ooms\": %" PRIu64 "},\n",
            dropped->until, dropped->events, dropped->processes,
            dropped->ooms + dropped->oom_kills);
}

static void write_totals(FILE *out, const struct summary *summary)
{
    const char *run_id = dictionary_fact(&summary->dictionary, 0, FACT_RUN_ID);

    fprintf(out, "{\"schema\": %d,\n \"complete\": %s,\n \"duration_ns\": %" PRIu64 ",\n",
            SCHEMA_VERSION, summary_is_complete(summary) ? "true" : "false", summary->duration_ns);
    fputs(" \"run_id\": ", out);
    text_write_json(out, run_id && *run_id ? run_id : NULL);
    fprintf(out, ",\n \"lost\": {\"events\": %" PRIu64 ", \"stacks\": %" PRIu64 "},\n",
            summary->totals.lost_events, summary->totals.lost_stacks);
    if (summary->sample_bytes)
        fprintf(out, " \"sample_stacks_bytes\": %" PRIu64 ",\n", summary->sample_bytes);
    else
        fputs(" \"sample_stacks_bytes\": null,\n", out);
    write_dropped(out, ledger_dropped(summary->ledger));
    fprintf(out, " \"unreadable_messages\": %" PRIu64, summary->totals.unreadable_messages);
}

static void write_blind_spots(struct json *json)
{
    json_begin_list(json, "losses");
    array_for_each (loss, &json->summary->losses)
        json_write_item(json, loss_item(json, loss));
    json_end_list(json);

    json_begin_list(json, "gaps");
    array_for_each (gap, &json->summary->gaps)
        json_write_item(json, gap_item(json, gap));
    json_end_list(json);

    json_begin_list(json, "notices");
    if (*json->summary->step_warning)
        json_write_item(json, json_create_text(json->summary->step_warning));
    array_for_each (notice, &json->summary->notices)
        json_write_item(json, json_create_text(*notice));
    json_end_list(json);
}

static void write_accounts(struct json *json)
{
    json_begin_list(json, "processes");
    array_for_each (process, &json->summary->processes)
        json_write_item(json, process_item(json, *process));
    json_end_list(json);

    json_begin_list(json, "books");
    array_for_each (book, &json->summary->books)
        json_write_item(json, book_item(json, *book));
    json_end_list(json);

    json_begin_list(json, "sites");
    array_for_each (site, &json->summary->sites)
        json_write_item(json, site_item(json, site));
    json_end_list(json);
}

int summary_json_write_with(FILE *out, const struct summary *summary,
                            void (*write_more)(struct json *json, const void *context),
                            const void *context)
{
    struct json json = {.out = out, .summary = summary};

    write_totals(out, summary);
    json_write_steps(&json);
    json_write_time_range(&json);
    json_write_diagnosis(&json);
    json_write_ooms(&json);
    write_blind_spots(&json);
    write_accounts(&json);
    if (json_write_api(&json))
        return -1;
    if (write_more)
        write_more(&json, context);
    fputs("\n}\n", out);
    return json.failed ? fail_no_memory() : 0;
}

int summary_json_write(FILE *out, const struct summary *summary)
{
    return summary_json_write_with(out, summary, NULL, NULL);
}
