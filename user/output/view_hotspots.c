#include "output/view_hotspots.h"

#include "analysis/short_name.h"
#include "base/error.h"
#include "base/text.h"
#include "hotspots/listing.h"
#include "output/sampling_note.h"

#include <inttypes.h>

#define DEFAULT_FILES 5
#define DEFAULT_FUNCTIONS 10
#define CONTEXT_LINES 2

/* The figures are texts, so that a line without any stays blank. */
static const struct column figure_columns[HOT_FIGURE_COUNT] = {
    {"allocations", "Allocations"}, {"bytes", "     Bytes"},        {"live_bytes", "      Live"},
    {"launches", "  Launches"},     {"copied_bytes", "    Copied"}, {"api_ns", "  API time"},
};

struct drawing {
    struct sheet sheet;
    const struct hotspots *map;
    const struct hotspot_options *options;
    size_t figure_count;
    struct column columns[HOT_FIGURE_COUNT + 2];
};

static struct label figure_label(enum hot_figure figure, uint64_t value)
{
    if (figure == HOT_API_NS)
        return label_duration(value);
    return figure == HOT_ALLOCATIONS || figure == HOT_LAUNCHES ? label_count(value)
                                                               : label_bytes(value);
}

/* `figures` can be NULL, and `number` 0. */
static void draw_row(struct drawing *drawing, const struct hot_figures *figures, uint64_t number,
                     const char *text)
{
    struct cell cells[COUNT_OF(drawing->columns)] = {0};
    char labels[HOT_FIGURE_COUNT + 1][sizeof(struct label)];
    size_t count = drawing->figure_count;

    for (size_t i = 0; figures && i < count; i++) {
        snprintf(labels[i], sizeof(*labels), "%*s", (int)strlen(figure_columns[i].title),
                 figure_label(i, figures->of[i]).text);
        cells[i] = CELL_TEXT(labels[i]);
    }
    snprintf(labels[count], sizeof(*labels), "%5" PRIu64, number);
    cells[count] = CELL_TEXT(number ? labels[count] : NULL);
    cells[count + 1] = CELL_TEXT(text);
    sheet_row(&drawing->sheet, cells);
}

static void draw_hot_line(struct drawing *drawing, const struct hot_line *line, const char *source)
{
    char name[100], text[512];

    shorten_function_name(line->function ?: "(no name)", name, sizeof(name));
    snprintf(text, sizeof(text), "%s%s", line->number ? "in " : "", name);
    draw_row(drawing, &line->figures, line->number, source ?: text);
    array_for_each (index, &line->instructions) {
        const struct hot_instruction *call = &drawing->map->instructions.items[*index];

        shorten_function_name(call->callee ?: "", name, sizeof(name));
        snprintf(text, sizeof(text), "  | %.80s+0x%" PRIx64 "  %.200s%s%s%s",
                 text_base_name(call->module), call->address, call->text, *name ? " <" : "", name,
                 *name ? ">" : "");
        draw_row(drawing, &call->figures, 0, text);
    }
}

/* Gives the number of the first line that it did not draw. */
static uint64_t draw_cold_lines(struct drawing *drawing, struct listing *listing, uint64_t from,
                                uint64_t before)
{
    struct shown_line shown;

    for (; from < before && listing_show(listing, from, &shown); from++)
        draw_row(drawing, NULL, from, shown.text);
    return from;
}

static void draw_source(struct drawing *drawing, const struct hot_file *file)
{
    uint64_t context = drawing->options->file ? UINT32_MAX : CONTEXT_LINES, next = 1;
    struct listing listing = {file->text, 1};
    struct shown_line shown;

    array_for_each (line, &file->lines) {
        uint64_t first = line->number - MIN(context, line->number);
        uint64_t following = line < array_last(&file->lines) ? line[1].number : UINT64_MAX;

        if (file->text && first > next && line > file->lines.items)
            draw_row(drawing, NULL, 0, "...");
        draw_cold_lines(drawing, &listing, MAX(first, next), line->number);
        draw_hot_line(drawing, line,
                      listing_show(&listing, line->number, &shown) ? shown.text : NULL);
        next = (uint64_t)line->number + 1;
        next = draw_cold_lines(drawing, &listing, next, MIN(next + context, following));
    }
}

static void draw_file(struct drawing *drawing, const struct hot_file *file)
{
    struct sheet *sheet = &drawing->sheet;
    bool is_binary = file->kind == HOT_BINARY;
    size_t count = drawing->figure_count, lines = file->lines.count;

    sheet_end_table(sheet); /* the one before still uses the columns */
    drawing->columns[count] = (struct column){"line", is_binary ? NULL : " Line"};
    drawing->columns[count + 1] = (struct column){"source", file->text ? "Source" : "Function"};
    sheet_table(sheet, "lines", file->path, drawing->columns, count + 2);
    if (is_binary) {
        size_t shown = drawing->options->file ? lines : MIN(lines, DEFAULT_FUNCTIONS);

        for (size_t i = 0; i < shown; i++)
            draw_hot_line(drawing, &file->lines.items[i], NULL);
        if (shown < lines)
            sheet_note(sheet, "  and %zu more; --file shows them", lines - shown);
    } else {
        draw_source(drawing, file);
    }
    if (file->refusal)
        sheet_note(sheet, "  No text: the file %s.", file->refusal);
}

static void note_figures(struct sheet *sheet, const struct hotspots *map, const char *lead,
                         const struct hot_figures *figures)
{
    const uint64_t *of = figures->of;
    char calls[200] = "";

    if (map->has_calls)
        snprintf(calls, sizeof(calls), "; %s launch%s, %s copied, %s in API calls",
                 label_count(of[HOT_LAUNCHES]).text, of[HOT_LAUNCHES] == 1 ? "" : "es",
                 label_bytes(of[HOT_COPIED_BYTES]).text, label_duration(of[HOT_API_NS]).text);
    sheet_note(sheet, "%s: %s allocation%s in layer %s, %s, of which %s live%s.", lead,
               label_count(of[HOT_ALLOCATIONS]).text, plural(of[HOT_ALLOCATIONS]),
               layer_name(map->layer), label_bytes(of[HOT_BYTES]).text,
               label_bytes(of[HOT_LIVE_BYTES]).text, calls);
}

static void note_scope(struct sheet *sheet, const struct hotspots *map)
{
    note_figures(sheet, map, "In all", &map->total);
    if (memcmp(&map->unplaced, &(struct hot_figures){0}, sizeof(map->unplaced)) != 0)
        note_figures(sheet, map, "On no line, for want of a stack with a caller", &map->unplaced);
    for (unsigned layer = 0; layer < LAYER_COUNT; layer++)
        if (map->other_layers & 1U << layer)
            sheet_note(sheet, "Layer %s is not added in; --layer %s shows it.", layer_name(layer),
                       layer_name(layer));
    if (!map->has_calls)
        sheet_note(sheet, "Launches, bytes copied and API time are unknown: record with --api.");
    if (map->shallow_calls)
        sheet_note(sheet, "%s API call%s had only a caller for a stack: lines further out miss %s.",
                   label_count(map->shallow_calls).text, plural(map->shallow_calls),
                   map->shallow_calls == 1 ? "it" : "them");
    if (map->untimed_calls)
        sheet_note(sheet, "API time leaves out %s call%s whose end was not seen.",
                   label_count(map->untimed_calls).text, plural(map->untimed_calls));
}

static void note_missing_code(struct sheet *sheet, const struct hotspots *map,
                              const struct hotspot_options *options)
{
    size_t refused = 0, textless = 0;

    array_for_each (file, &map->files) {
        if (!hotspot_options_choose(options, file->path))
            continue;
        refused += file->refusal != NULL;
        textless += file->kind != HOT_BINARY && !file->text;
        if (file->kind == HOT_BINARY && (file->names_sites || options->file))
            sheet_note(sheet,
                       "%s has no debug data, so its functions stand for lines: build it "
                       "with -g.",
                       text_base_name(file->path));
    }
    if (textless && !map->has_sources)
        sheet_note(sheet, "The capture holds no source text: record with --source.");
    if (refused)
        sheet_note(sheet, "--source left out %zu of these files.", refused);
}

static void draw_files(struct drawing *drawing)
{
    const struct hotspot_options *options = drawing->options;
    size_t most = drawing->sheet.request->options->top ?: options->file ? SIZE_MAX : DEFAULT_FILES;
    size_t count = 0;

    memcpy(drawing->columns, figure_columns, sizeof(figure_columns));
    drawing->sheet.tables++; /* so that an empty line follows the notes */
    array_for_each (file, &drawing->map->files)
        if (hotspot_options_choose(options, file->path) && ++count <= most)
            draw_file(drawing, file);
    sheet_end_table(&drawing->sheet);
    if (count > most)
        screen_line(&drawing->sheet.screen, STYLE_DIM,
                    "and %zu more file%s; --top, --file or --json shows them", count - most,
                    plural(count - most));
}

int hotspots_view(const struct view_request *request, const struct hotspots *map,
                  const struct hotspot_options *options)
{
    struct drawing drawing = {.map = map,
                              .options = options,
                              .figure_count = map->has_calls ? HOT_FIGURE_COUNT : HOT_LAUNCHES};
    bool any_chosen = !options->file;

    array_for_each (file, &map->files)
        any_chosen |= hotspot_options_choose(options, file->path);
    if (!any_chosen)
        return fail("no stack passes through a file that matches '%s'; leave out --file to see "
                    "which do",
                    options->file);
    sheet_begin(&drawing.sheet, request, "hotspots");
    note_estimates(&drawing.sheet, request->summary->sample_bytes);
    note_scope(&drawing.sheet, map);
    note_missing_code(&drawing.sheet, map, options);
    if (request->notation == AS_JSON)
        hotspots_write_json(&drawing.sheet.json, map, options);
    else
        draw_files(&drawing);
    return sheet_end(&drawing.sheet);
}
