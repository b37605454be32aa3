/* The vendor's dump as CSV, in its current columns. */
#include "base/error.h"
#include "base/text.h"
#include "output/export_job.h"
#include "output/stack_columns.h"

#include <inttypes.h>

#define HEADER                                                                                     \
    "ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr,"              \
    "Call Stack(Python),Call Stack(C)"
#define ROW_END "\r\n"

struct csv {
    const struct export_job *job;
    FILE *out;
    struct stack_columns stacks;
    uint64_t last_id;
    uint32_t last_pid;
};

/* A script's name can start like a formula. */
static void write_stack_cell(FILE *out, const char *cell)
{
    if (cell)
        fprintf(out, "\"%s%s\"", text_looks_like_formula(cell) ? "'" : "", cell);
}

static int write_stacks(struct csv *csv, const struct vendor_row *row)
{
    struct stack_cells cells;

    if (stack_columns_of(&csv->stacks, row, &cells))
        return -1;
    write_stack_cell(csv->out, cells.python);
    putc(',', csv->out);
    write_stack_cell(csv->out, cells.native);
    return 0;
}

/* Readers take a colon for the end of a key, so one in a value is spelled out. */
static int write_text_value(FILE *out, const char *text)
{
    for (const char *colon; (colon = strchr(text, ':')); text = colon + 1) {
        char *part = strndup(text, (size_t)(colon - text));

        if (!part)
            return fail_no_memory();
        text_write_csv_part(out, part);
        fputs("\\x3a", out);
        free(part);
    }
    text_write_csv_part(out, text);
    return 0;
}

static int write_values(FILE *out, const struct vendor_row *row)
{
    char buffer[ROW_TEXT_SIZE];

    for (size_t i = 0; i < row->value_count; i++) {
        const struct row_value *value = &row->values[i];

        fputs_unlocked(i ? "," : "\"{", out);
        fputs_unlocked(value->key, out);
        putc_unlocked(':', out);
        if (value->kind != VALUE_TEXT)
            fputs_unlocked(row_value_text(value, buffer), out);
        else if (write_text_value(out, value->text))
            return -1;
    }
    fputs(row->value_count ? "}\"," : ",", out);
    return 0;
}

static int write_row(void *context, const struct vendor_row *row)
{
    struct csv *csv = context;
    char device[ROW_TEXT_SIZE], pointer[ROW_TEXT_SIZE];
    FILE *out = csv->out;

    csv->last_id = row->id;
    csv->last_pid = row->pid;
    fprintf(out, "%" PRIu64 ",%s,%s,", row->id, row->event, row->type);
    if (row->name)
        text_write_csv(out, row->name);
    else
        fputs("N/A", out);
    fprintf(out, ",%" PRIu64 ",%u,%u,%s,%s,", row->wall_ns, row->pid, row->tid,
            row_device_text(row, device), row_pointer_text(row, pointer));
    if (write_values(out, row) || write_stacks(csv, row))
        return -1;
    fputs(ROW_END, out);
    return export_check(csv->job, out);
}

int dump_csv_write(struct export_job *job)
{
    struct csv csv = {job, export_open(job, job->format->main_stem),
                      STACK_COLUMNS(job->request, text_write_csv_part)};

    if (!csv.out)
        return -1;
    fputs(HEADER ROW_END, csv.out);
    int result = dump_rows_replay(job->request, job->request->progress, write_row, &csv);
    if (!result && dump_has_gaps(job->request->summary)) {
        struct vendor_row row =
            dump_row_of_gaps(job->request->summary, csv.last_id + 1, csv.last_pid);

        result = write_row(&csv, &row);
    }
    stack_columns_free(&csv.stacks);
    return result;
}
