#include "output/sheet.h"

#include "base/error.h"
#include "base/text.h"
#include "ledger/carry.h"

#include <inttypes.h>
#include <stdarg.h>
#include <uniwidth.h>

#define DEFAULT_WIDTH 100
#define MAX_COLUMNS 32

static bool is_known(enum column_kind kind, struct cell cell)
{
    return cell.known && (kind != COLUMN_TEXT || cell.text) &&
           (kind != COLUMN_PROCESS || cell.process) &&
           (kind != COLUMN_DEVICE || cell.change != DEVICE_UNKNOWN);
}

static struct label exact_label(enum column_kind kind, struct cell cell)
{
    struct label label;

    if (kind == COLUMN_DEVICE && cell.change == DEVICE_HOST)
        strcpy(label.text, "host");
    else if (kind == COLUMN_DEVICE || kind == COLUMN_BYTE_CHANGE)
        snprintf(label.text, sizeof(label.text), "%" PRId64, cell.change);
    else if (kind == COLUMN_PROCESS)
        snprintf(label.text, sizeof(label.text), "%u", cell.process->pid);
    else if (kind == COLUMN_ADDRESS)
        snprintf(label.text, sizeof(label.text), "0x%" PRIx64, cell.number);
    else if (kind == COLUMN_SITE)
        snprintf(label.text, sizeof(label.text), "%016" PRIx64, cell.number);
    else if (kind == COLUMN_SHARE)
        snprintf(label.text, sizeof(label.text), "%.6f", cell.share);
    else
        snprintf(label.text, sizeof(label.text), "%" PRIu64, cell.number);
    return label;
}

static struct label readable_label(enum column_kind kind, struct cell cell)
{
    struct label label;

    switch (kind) {
    case COLUMN_COUNT:
        return label_count(cell.number);
    case COLUMN_BYTES:
        return label_bytes(cell.number);
    case COLUMN_BYTE_CHANGE:
        return label_byte_change(cell.change);
    case COLUMN_LATENCY:
        return label_latency(cell.number);
    case COLUMN_TIME:
        return label_duration(cell.number);
    case COLUMN_DEVICE:
        return label_device((int32_t)cell.change);
    case COLUMN_SHARE:
        snprintf(label.text, sizeof(label.text), "%.1f%%", 100 * cell.share);
        return label;
    default:
        return exact_label(kind, cell);
    }
}

static void keep_printable(struct sheet *sheet, const char *text)
{
    char *printable = NULL;
    size_t size;
    FILE *out = open_memstream(&printable, &size);

    if (out)
        text_write_printable(out, text);
    if (!out || fclose(out) || array_push(&sheet->texts, printable)) {
        free(printable);
        sheet->screen.failed = true;
    }
}

static int width_of(const char *text)
{
    return u8_strwidth((const uint8_t *)text, "UTF-8");
}

static void print_text_row(const struct sheet *sheet, char *const *texts, const int *widths)
{
    int owed = 0; /* spaces, which are not written at the end of a line */

    for (size_t i = 0; i < sheet->column_count; i++) {
        int padding = widths[i] - width_of(texts[i]);
        bool to_left = sheet->columns[i].kind == COLUMN_TEXT;

        if (!sheet->columns[i].title)
            continue;
        owed += 2 + (to_left ? 0 : padding);
        if (*texts[i]) {
            fprintf(sheet->screen.out, "%*s%s", owed, "", texts[i]);
            owed = 0;
        }
        owed += to_left ? padding : 0;
    }
    fputc('\n', sheet->screen.out);
}

static void print_text_table(struct sheet *sheet)
{
    size_t count = sheet->screen.failed ? 0 : sheet->texts.count;
    int widths[MAX_COLUMNS] = {0};

    for (size_t i = 0; i < count; i++)
        widths[i % sheet->column_count] =
            MAX(widths[i % sheet->column_count], width_of(sheet->texts.items[i]));
    for (size_t i = 0; sheet->rows && i < count; i += sheet->column_count)
        print_text_row(sheet, &sheet->texts.items[i], widths);
    if (!sheet->rows)
        screen_line(&sheet->screen, STYLE_PLAIN, "  None.");
    if (sheet->rows > sheet->most_text_rows)
        screen_line(&sheet->screen, STYLE_DIM, "  and %s more; --top, --json or --csv shows them",
                    label_count(sheet->rows - sheet->most_text_rows).text);
    array_for_each (text, &sheet->texts)
        free(*text);
    array_free(&sheet->texts);
}

void sheet_end_table(struct sheet *sheet)
{
    if (sheet->columns && sheet->request->notation == AS_TEXT)
        print_text_table(sheet);
    if (sheet->columns && sheet->request->notation == AS_JSON)
        json_end_list(&sheet->json);
    sheet->columns = NULL;
}

void sheet_begin(struct sheet *sheet, const struct view_request *request, const char *view_name)
{
    const struct summary *summary = request->summary;
    bool complete = !summary || summary_is_complete(summary);

    *sheet = (struct sheet){
        request,
        .screen = {request->out, request->colour, request->width ?: DEFAULT_WIDTH},
        .json = {request->out, summary},
    };
    if (request->notation == AS_JSON)
        fprintf(request->out, "{\"schema\": %d,\n \"view\": \"%s\",\n \"complete\": %s",
                SCHEMA_VERSION, view_name, complete ? "true" : "false");
    if (!complete)
        sheet_note(sheet, "The capture is incomplete or still being recorded; the overview says "
                          "what is missing.");
    if (summary && *summary->step_warning)
        sheet_note(sheet, "%s", summary->step_warning);
    if (summary && ledger_dropped(summary->ledger)->any)
        sheet_note(sheet,
                   "The events before %s were dropped, or not given. Moments, levels and ranges "
                   "are of the rest.",
                   label_duration(ledger_dropped(summary->ledger)->until).text);
}

int sheet_end(struct sheet *sheet)
{
    sheet_end_table(sheet);
    if (sheet->request->notation == AS_JSON) {
        json_begin_list(&sheet->json, "notes");
        array_for_each (note, &sheet->notes) {
            json_write_item(&sheet->json, json_create_text(*note));
            free(*note);
        }
        array_free(&sheet->notes);
        json_end_list(&sheet->json);
        fputs("\n}\n", sheet->request->out);
    }
    return sheet->screen.failed || sheet->json.failed ? fail_no_memory() : 0;
}

void sheet_note(struct sheet *sheet, const char *format, ...)
{
    va_list arguments;
    char *note;

    va_start(arguments, format);
    int length = vasprintf(&note, format, arguments);
    va_end(arguments);
    if (length < 0) {
        sheet->screen.failed = true;
        return;
    }
    if (sheet->request->notation == AS_TEXT) {
        sheet_end_table(sheet);
        screen_wrapped(&sheet->screen, STYLE_PLAIN, "%s", note);
    } else if (sheet->request->notation == AS_CSV) {
        text_write_printable(sheet->request->notes, note);
        fputc('\n', sheet->request->notes);
    } else if (array_push(&sheet->notes, note)) {
        sheet->json.failed = true;
    } else {
        return;
    }
    free(note);
}

static bool brings_host(const struct sheet *sheet, size_t column)
{
    const struct summary *summary = sheet->request->summary;

    return sheet->columns[column].kind == COLUMN_PROCESS && summary->processes.count &&
           summary->processes.items[0]->host;
}

void sheet_table(struct sheet *sheet, const char *key, const char *title,
                 const struct column *columns, size_t column_count)
{
    FILE *out = sheet->request->out;

    sheet_end_table(sheet);
    sheet->columns = columns;
    sheet->column_count = MIN(column_count, MAX_COLUMNS);
    sheet->rows = 0;
    sheet->most_text_rows = UINT64_MAX;
    switch (sheet->request->notation) {
    case AS_TEXT:
        if (sheet->tables)
            fputc('\n', out);
        screen_line(&sheet->screen, STYLE_HEADING, "%s", title);
        for (size_t i = 0; i < sheet->column_count; i++)
            keep_printable(sheet, columns[i].title ?: "");
        break;
    case AS_JSON:
        json_begin_list(&sheet->json, key);
        break;
    case AS_CSV:
        if (sheet->tables)
            fputc('\n', out);
        for (size_t i = 0; i < sheet->column_count; i++)
            fprintf(out, "%s%s%c", columns[i].key, brings_host(sheet, i) ? ",host" : "",
                    i + 1 < sheet->column_count ? ',' : '\n');
        break;
    }
    sheet->tables++;
}

void sheet_limit_rows(struct sheet *sheet, unsigned default_rows)
{
    sheet->most_text_rows = sheet->request->options->top ?: default_rows;
}

static cJSON *json_value(enum column_kind kind, struct cell cell)
{
    if (!is_known(kind, cell))
        return cJSON_CreateNull();
    if (kind == COLUMN_TEXT)
        return json_create_text(cell.text);
    bool is_string = kind == COLUMN_ADDRESS || kind == COLUMN_SITE ||
                     (kind == COLUMN_DEVICE && cell.change == DEVICE_HOST);
    return (is_string ? cJSON_CreateString : cJSON_CreateRaw)(exact_label(kind, cell).text);
}

static void write_csv_cell(FILE *out, enum column_kind kind, struct cell cell)
{
    if (is_known(kind, cell) && kind == COLUMN_TEXT)
        text_write_csv(out, cell.text);
    else if (is_known(kind, cell))
        fputs(exact_label(kind, cell).text, out);
}

void sheet_row(struct sheet *sheet, const struct cell *cells)
{
    enum notation notation = sheet->request->notation;
    cJSON *object = notation == AS_JSON ? cJSON_CreateObject() : NULL;

    if (++sheet->rows > sheet->most_text_rows && notation == AS_TEXT)
        return;
    for (size_t i = 0; i < sheet->column_count; i++) {
        enum column_kind kind = sheet->columns[i].kind;
        struct cell host = CELL_TEXT(
            kind == COLUMN_PROCESS && is_known(kind, cells[i]) ? cells[i].process->host : NULL);

        if (notation == AS_JSON) {
            json_add(&sheet->json, object, sheet->columns[i].key, json_value(kind, cells[i]));
            if (brings_host(sheet, i))
                json_add(&sheet->json, object, "host", json_value(COLUMN_TEXT, host));
        } else if (notation == AS_CSV) {
            write_csv_cell(sheet->request->out, kind, cells[i]);
            if (brings_host(sheet, i) && fputc(',', sheet->request->out) != EOF)
                write_csv_cell(sheet->request->out, COLUMN_TEXT, host);
            fputc(i + 1 < sheet->column_count ? ',' : '\n', sheet->request->out);
        } else if (!is_known(kind, cells[i])) {
            keep_printable(sheet, kind == COLUMN_TEXT ? "" : "-");
        } else if (kind == COLUMN_PROCESS) {
            keep_printable(sheet, label_pid(cells[i].process).text);
        } else {
            keep_printable(sheet, kind == COLUMN_TEXT ? cells[i].text
                                                      : readable_label(kind, cells[i]).text);
        }
    }
    if (notation == AS_JSON)
        json_write_item(&sheet->json, object);
}
