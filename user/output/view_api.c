/* The times of the runtime's calls. */
#include "output/view_api.h"

#include "output/sheet.h"
#include "output/view_writers.h"

#include <inttypes.h>

#define DEFAULT_ROWS 60
#define OVERVIEW_ROWS 3

enum {
    AT_PID,
    AT_TID,
    AT_STEP,
    AT_LAST_STEP,
    AT_NAME,
    AT_NEVER_RETURNED = AT_NAME + 4,
    AT_UNTIMED,
};

static const struct column columns[] = {
    [AT_PID] = {"pid", "PID", COLUMN_PROCESS},
    [AT_TID] = {"tid", "THREAD", COLUMN_ID},
    [AT_STEP] = {"step", "STEP", COLUMN_ID},
    [AT_LAST_STEP] = {"last_step", "TO", COLUMN_ID},
    [AT_NAME] = {"name", "FUNCTION"},
    {"category"},
    {"calls", "CALLS", COLUMN_COUNT},
    {"errors", "ERRORS", COLUMN_COUNT},
    [AT_NEVER_RETURNED] = {"never_returned", "NO RETURN", COLUMN_COUNT},
    [AT_UNTIMED] = {"untimed", "UNTIMED", COLUMN_COUNT},
    {"total_ns", "TOTAL", COLUMN_LATENCY},
    {"self_ns", "SELF", COLUMN_LATENCY},
    {"mean_ns", "MEAN", COLUMN_LATENCY},
    {"p50_ns", "P50", COLUMN_LATENCY},
    {"p99_ns", "P99", COLUMN_LATENCY},
    {"max_ns", "MAX", COLUMN_LATENCY},
};

struct row_cells {
    struct cell at[COUNT_OF(columns)];
};

static struct row_cells cells_of(const struct api_row *row)
{
    return (struct row_cells){{
        CELL_PROCESS(row->process),
        CELL(row->tid),
        CELL_IF(row->step, row->step),
        CELL_IF(row->step, row->last_step),
        CELL_TEXT(row->name),
        CELL_TEXT(api_category_name(row->category)),
        CELL(row->calls),
        CELL_IF(row->timed && row->category != API_OTHER, row->errors),
        CELL(row->never_returned),
        CELL(row->untimed),
        CELL_IF(row->timed, row->total_ns),
        CELL_IF(row->timed, row->self_ns),
        CELL_IF(row->timed, row->mean_ns),
        CELL_IF(row->timed, row->p50_ns),
        CELL_IF(row->timed, row->p99_ns),
        CELL_IF(row->timed, row->max_ns),
    }};
}

static bool has_column(enum api_grouping grouping, size_t column)
{
    if (column == AT_PID)
        return grouping == API_BY_PROCESS || grouping == API_BY_THREAD;
    if (column == AT_TID)
        return grouping == API_BY_THREAD;
    return column >= AT_NAME || grouping == API_BY_STEP;
}

/* Text has no room for a column that says nothing. */
static bool is_idle(const struct api_stats *stats, size_t column)
{
    if (column != AT_LAST_STEP)
        return (column == AT_NEVER_RETURNED && !stats->never_returned) ||
               (column == AT_UNTIMED && !stats->untimed);
    array_for_each (row, &stats->rows)
        if (row->last_step != row->step)
            return false;
    return true;
}

static void write_calls(struct sheet *sheet, const struct api_stats *stats,
                        enum api_grouping grouping)
{
    struct column shown[COUNT_OF(columns)];
    size_t sources[COUNT_OF(columns)], count = 0;

    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (!has_column(grouping, i))
            continue;
        sources[count] = i;
        shown[count++] = (struct column){
            columns[i].key, is_idle(stats, i) ? NULL : columns[i].title, columns[i].kind};
    }
    sheet_table(sheet, "calls", "Calls", shown, count);
    sheet_limit_rows(sheet, DEFAULT_ROWS);
    array_for_each (row, &stats->rows) {
        struct row_cells cells = cells_of(row);

        for (size_t i = 0; i < count; i++)
            cells.at[i] = cells.at[sources[i]];
        sheet_row(sheet, cells.at);
    }
    sheet_end_table(sheet);
}

static void write_transfer(struct sheet *sheet, const char *what, struct api_transfer transfer)
{
    if (transfer.calls)
        sheet_row(sheet,
                  (struct cell[]){CELL_TEXT(what), CELL(transfer.calls), CELL(transfer.bytes)});
}

static void write_transfers(struct sheet *sheet, const struct api_stats *stats)
{
    static const struct column transfer_columns[] = {
        {"direction", "DIRECTION"},
        {"calls", "CALLS", COLUMN_COUNT},
        {"bytes", "BYTES", COLUMN_BYTES},
    };
    uint64_t calls = stats->sets.calls;

    for (enum copy_direction direction = 0; direction < COPY_DIRECTION_COUNT; direction++)
        calls += stats->copies[direction].calls;
    if (!calls && sheet->request->notation == AS_TEXT)
        return;
    sheet_table(sheet, "transfers", "Copies and sets", transfer_columns,
                COUNT_OF(transfer_columns));
    for (enum copy_direction direction = 0; direction < COPY_DIRECTION_COUNT; direction++)
        write_transfer(sheet, copy_direction_name(direction) ?: "left to the runtime",
                       stats->copies[direction]);
    write_transfer(sheet, "set", stats->sets);
}

static void write_remarks(struct sheet *sheet, const struct api_stats *stats)
{
    sheet_note(sheet, "%s", api_cost_sentence(stats).text);
    sheet_note(sheet,
               "SELF leaves out the timed calls inside. P50 and P99 are within %d%%. Times are the "
               "host's: how long the device works cannot be seen.",
               API_QUANTILE_ERROR_PERCENT);
    if (stats->never_returned)
        sheet_note(sheet,
                   "%s call%s never returned, and so had no time: an exception or a longjmp left "
                   "the call, or its thread or the recording ended first.",
                   label_count(stats->never_returned).text, plural(stats->never_returned));
    if (stats->untimed)
        sheet_note(sheet,
                   "%s call%s had no time, because the function's exits cannot all be probed%s.",
                   label_count(stats->untimed).text, plural(stats->untimed),
                   sheet->request->summary->totals.lost_events ? " or events were lost" : "");
}

int api_view(const struct view_request *request)
{
    struct api_stats stats;
    struct sheet sheet;

    if (api_stats_build(request->summary, request->options->api_grouping, &stats))
        return -1;
    sheet_begin(&sheet, request, "api");
    sheet_note(&sheet, "%s",
               api_was_recorded(request->summary) ? api_verdict_sentence(&stats).text
                                                  : "No call was timed: record with --api.");
    if (stats.calls || request->notation != AS_TEXT) {
        write_calls(&sheet, &stats, request->options->api_grouping);
        write_transfers(&sheet, &stats);
    }
    if (stats.calls)
        write_remarks(&sheet, &stats);
    api_stats_free(&stats);
    return sheet_end(&sheet);
}

int view_api_overview(struct screen *screen, const struct summary *summary)
{
    struct api_stats stats;
    size_t shown = 0;

    if (!api_was_recorded(summary))
        return 0;
    if (api_stats_build(summary, API_BY_NAME, &stats))
        return -1;
    screen_section(screen, "Runtime calls (report --view api has them all)");
    screen_wrapped(screen, STYLE_PLAIN, "  %s", api_verdict_sentence(&stats).text);
    array_for_each (row, &stats.rows)
        if (row->timed && shown++ < OVERVIEW_ROWS)
            screen_line(screen, STYLE_PLAIN, "  %9s in %s call%s of %s",
                        label_latency(row->total_ns).text, label_count(row->timed).text,
                        plural(row->timed), row->name);
    api_stats_free(&stats);
    return 0;
}

static cJSON *row_item(struct json *json, const struct api_row *row)
{
    cJSON *item = cJSON_CreateObject();
    struct row_cells cells = cells_of(row);

    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (!has_column(API_BY_PROCESS, i))
            continue;
        if (columns[i].kind == COLUMN_TEXT)
            json_add_text(json, item, columns[i].key, cells.at[i].text);
        else if (columns[i].kind == COLUMN_PROCESS)
            json_add_integer(json, item, columns[i].key, row->process->pid);
        else
            json_add_integer_if(json, item, columns[i].key, cells.at[i].known, cells.at[i].number);
    }
    json_add_integer(json, item, "process", row->process->id);
    return item;
}

int json_write_api(struct json *json)
{
    struct api_stats stats;

    if (api_stats_build(json->summary, API_BY_PROCESS, &stats))
        return -1;
    json_begin_list(json, "api");
    array_for_each (row, &stats.rows)
        json_write_item(json, row_item(json, row));
    json_end_list(json);
    if (stats.cost_ns)
        fprintf(json->out,
                ",\n \"api_cost\": {\"call_ns\": %" PRIu64 ", \"inside_ns\": %" PRIu64 "}",
                stats.cost_ns, stats.cost_inside_ns);
    else
        fputs(",\n \"api_cost\": null", json->out);
    api_stats_free(&stats);
    return 0;
}
