#include "output/view_visualize.h"

#include "base/error.h"
#include "hotspots/listing.h"
#include "output/sheet.h"

#include <math.h>

#define DEFAULT_ROWS 200
/* What a sheet has room for, beside the line's number and text. */
#define TEXT_COLUMNS 30
#define NUMBER_WIDTH 10

struct showing {
    struct sheet sheet;
    const struct visualize *data;
    const struct hotspot_options *options;
    ARRAY(const char *) cores; /* of both tables */
};

/* One table of one file, for one core. */
struct pane {
    const struct visualize_table *table;
    const struct visualize_row *rows;
    size_t count, core;
    const char *text; /* that the rows are lines of, or NULL */
};

static size_t index_of(const char *const *names, size_t count, const char *name)
{
    size_t index = 0;

    while (index < count && strcmp(names[index], name) != 0)
        index++;
    return index;
}

/* A table that does not list the core has no rows for it. */
static struct pane pane_of(const struct visualize *data, const struct visualize_file *file,
                           const char *core, bool of_lines)
{
    struct pane pane =
        of_lines ? (struct pane){&data->lines, file->lines.items, file->lines.count, 0, file->text}
                 : (struct pane){&data->instructions, file->instructions.items,
                                 file->instructions.count};

    pane.core = index_of(pane.table->cores.items, pane.table->cores.count, core);
    if (pane.core == pane.table->cores.count)
        pane.count = 0;
    return pane;
}

static void spell_shares(const cJSON *value, char *text, size_t size)
{
    const cJSON *percent = cJSON_GetObjectItemCaseSensitive(value, "Percent"), *detail;
    int used = cJSON_IsNumber(percent) && percent->valuedouble >= 0
                   ? snprintf(text, size, "%.4g%%", 100 * percent->valuedouble)
                   : snprintf(text, size, "NA");

    cJSON_ArrayForEach(detail, cJSON_GetObjectItemCaseSensitive(value, "Details"))
    {
        if ((size_t)used < size && detail->string && detail->valuedouble > 0)
            used += snprintf(text + used, size - (size_t)used, " %s=%.15g", detail->string,
                             detail->valuedouble);
    }
}

static void spell(const cJSON *value, const struct visualize_column *column,
                  struct shown_line *cell)
{
    int width = (int)MAX(strnlen(column->name, 40), NUMBER_WIDTH);
    const size_t size = sizeof(cell->text);

    if (!value) {
        snprintf(cell->text, size, "%*s", column->dtype == DTYPE_STRING ? 0 : width, "NA");
    } else if (cJSON_IsNumber(value) && column->dtype == DTYPE_PERCENTAGE) {
        snprintf(cell->text, size, "%*.4g%%", width - 1, value->valuedouble);
    } else if (cJSON_IsNumber(value)) {
        snprintf(cell->text, size, "%*.*g", width,
                 value->valuedouble == floor(value->valuedouble) ? 17 : 9, value->valuedouble);
    } else if (cJSON_IsString(value)) {
        snprintf(cell->text, size, "%s", value->valuestring);
    } else if (cJSON_IsObject(value) && column->dtype == DTYPE_SHARES) {
        spell_shares(value, cell->text, size);
    } else {
        char *raw = cJSON_PrintUnformatted(value);

        snprintf(cell->text, size, "%s", raw ?: "?");
        cJSON_free(raw);
    }
}

static void draw_pane(struct sheet *sheet, const struct pane *pane, const char *title)
{
    const struct visualize_column *declared = pane->table->columns.items;
    size_t count = MIN(pane->table->columns.count, TEXT_COLUMNS);
    struct column columns[TEXT_COLUMNS + 2] = {{"line", "Line", COLUMN_ID}};
    struct shown_line texts[COUNT_OF(columns)];
    struct cell cells[COUNT_OF(columns)] = {0};
    struct listing listing = {pane->text, 1};
    size_t most = sheet->request->options->top ?: DEFAULT_ROWS;

    for (size_t i = 0; i < count; i++)
        columns[i + 1] = (struct column){declared[i].name, declared[i].name};
    columns[count + 1] = (struct column){"text", pane->text ? "Text" : NULL};
    sheet_table(sheet, "rows", title, columns, count + 2);
    for (const struct visualize_row *row = pane->rows; row < pane->rows + MIN(pane->count, most);
         row++) {
        cells[0] = CELL_IF(row->line, row->line);
        for (size_t i = 0; i < count; i++)
            spell(visualize_value(row, &declared[i], pane->core), &declared[i], &texts[i + 1]);
        listing_show(&listing, row->line, &texts[count + 1]);
        for (size_t i = 1; i < count + 2; i++)
            cells[i] = CELL_TEXT(texts[i].text);
        sheet_row(sheet, cells);
    }
    sheet_end_table(sheet);
    if (pane->count > most)
        sheet_note(sheet, "  and %zu more; --top or --json shows them", pane->count - most);
    if (pane->table->columns.count > count)
        sheet_note(sheet, "  --json shows %zu more columns", pane->table->columns.count - count);
}

static void draw_file(struct showing *showing, const struct visualize_file *file, const char *core)
{
    for (int of_lines = 1; of_lines >= 0; of_lines--) {
        struct pane pane = pane_of(showing->data, file, core, of_lines);
        char title[BLOCK_PATH_SIZE + 200];

        snprintf(title, sizeof(title), "%s on %.100s: %s", of_lines ? "Lines" : "Instructions",
                 core, file->path ?: "in no line's ranges");
        if (pane.count)
            draw_pane(&showing->sheet, &pane, title);
    }
}

static void add_pane(struct json *json, cJSON *object, const char *key, struct pane pane)
{
    cJSON *list = json_add(json, object, key, cJSON_CreateArray());
    struct listing listing = {pane.text, 1};

    for (size_t i = 0; i < pane.count; i++) {
        const struct visualize_row *row = &pane.rows[i];
        cJSON *item = json_add(json, list, NULL, cJSON_CreateObject());
        size_t length;
        const char *start = listing_seek(&listing, row->line, &length);
        char *text = start ? strndup(start, length) : NULL;

        json_add_integer_if(json, item, "line", row->line, row->line);
        json_add_text(json, item, "text", text);
        free(text);
        cJSON *values = json_add(json, item, "values", cJSON_CreateObject());
        array_for_each (column, &pane.table->columns) {
            const cJSON *value = visualize_value(row, column, pane.core);

            json_add(json, values, column->name,
                     value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
        }
    }
}

static void write_file(struct showing *showing, const struct visualize_file *file, const char *core)
{
    struct json *json = &showing->sheet.json;
    cJSON *object = cJSON_CreateObject();

    json_add_text(json, object, "core", core);
    json_add_text(json, object, "path", file->path);
    add_pane(json, object, "lines", pane_of(showing->data, file, core, true));
    add_pane(json, object, "instructions", pane_of(showing->data, file, core, false));
    json_write_item(json, object);
}

static bool is_chosen(const struct hotspot_options *options, const struct visualize_file *file)
{
    return file->path ? hotspot_options_choose(options, file->path) : !options->file;
}

static void show_blocks(struct showing *showing)
{
    static const struct column columns[] = {
        {"offset", "Offset", COLUMN_ID}, {"type", "Type", COLUMN_ADDRESS},
        {"length", "Length", COLUMN_ID}, {"padding", NULL, COLUMN_ID},
        {"holds", "Holds", COLUMN_TEXT},
    };

    sheet_table(&showing->sheet, "blocks", "Blocks", columns, COUNT_OF(columns));
    sheet_limit_rows(&showing->sheet, DEFAULT_ROWS);
    array_for_each (block, &showing->data->blocks)
        sheet_row(&showing->sheet, (struct cell[]){CELL(block->offset), CELL(block->type),
                                                   CELL(block->length), CELL(block->padding),
                                                   CELL_TEXT(visualize_block_name(block->type))});
    sheet_end_table(&showing->sheet);
}

/* As text, the first core alone unless others are asked for. */
static void show_files(struct showing *showing)
{
    bool is_json = showing->sheet.request->notation == AS_JSON;
    const char *wanted = showing->options->core ?: is_json ? ALL_CORES : NULL;

    if (is_json)
        json_begin_list(&showing->sheet.json, "files");
    array_for_each (core, &showing->cores) {
        if (wanted ? strcmp(wanted, ALL_CORES) != 0 && strcmp(wanted, *core) != 0
                   : core > showing->cores.items)
            continue;
        array_for_each (file, &showing->data->files)
            if (is_chosen(showing->options, file))
                (is_json ? write_file : draw_file)(showing, file, *core);
    }
    if (is_json)
        json_end_list(&showing->sheet.json);
    if (!wanted && showing->cores.count > 1)
        sheet_note(&showing->sheet,
                   "The file has %zu cores, from %s to %s; --core NAME or --core " ALL_CORES
                   " shows others.",
                   showing->cores.count, *showing->cores.items, *array_last(&showing->cores));
}

static int add_cores(struct showing *showing, const struct visualize_table *table)
{
    array_for_each (core, &table->cores)
        if (index_of(showing->cores.items, showing->cores.count, *core) == showing->cores.count &&
            array_push(&showing->cores, *core))
            return -1;
    return 0;
}

static int check_choices(const struct showing *showing)
{
    const struct hotspot_options *options = showing->options;
    size_t count = showing->cores.count;
    bool any_chosen = !options->file;

    if (!showing->data->files.count || !count)
        return 0;
    array_for_each (file, &showing->data->files)
        any_chosen |= is_chosen(options, file);
    if (!any_chosen)
        return fail("no file matches '%s'; leave out --file to see which there are", options->file);
    if (options->core && strcmp(options->core, ALL_CORES) != 0 &&
        index_of(showing->cores.items, count, options->core) == count)
        return fail("there is no core '%s'; give one such as %s, or " ALL_CORES, options->core,
                    *showing->cores.items);
    return 0;
}

int visualize_view(const struct view_request *request, const struct visualize *data,
                   const struct hotspot_options *options)
{
    struct showing showing = {.data = data, .options = options};
    int status = add_cores(&showing, &data->instructions) ?: add_cores(&showing, &data->lines) ?: check_choices(&showing);

    if (!status) {
        sheet_begin(&showing.sheet, request, "visualize_data");
        if (data->files.count)
            sheet_note(&showing.sheet,
                       "These figures are the file's own. msleaks-bpf cannot measure device "
                       "counters such as cycles, L2 hit rates or conflicts: only msProf can.");
        else
            sheet_note(&showing.sheet, "The file has no hot-spot data. msProf writes it for an "
                                       "operator that was built with -g.");
        if (!data->files.count || request->notation == AS_JSON)
            show_blocks(&showing);
        showing.sheet.tables++; /* so that an empty line follows the note */
        show_files(&showing);
        status = sheet_end(&showing.sheet);
    }
    array_free(&showing.cores);
    return status;
}
