#include "output/visualize_write.h"

#include "base/error.h"
#include "base/text.h"
#include "hotspots/visualize_format.h"
#include "output/visualize_layout.h"

#include <endian.h>
#include <inttypes.h>

#define CORES "\"Cores\":[\"ALL\"]"

/* Insight's integers have 32 bits, so bytes and times are decimals. These digits lose nothing. */
static const struct {
    const char *title;
    uint64_t unit;
    int digits;
} figure_columns[HOT_FIGURE_COUNT] = {
    {"Allocations", 1, 1}, {"Allocated KiB", 1024, 10}, {"Live KiB", 1024, 10},
    {"Launches", 1, 1},    {"Copied KiB", 1024, 10},    {"API ms", NS_PER_MS, 6},
};

struct writing {
    const struct hotspots *map;
    struct layout layout;
};

static bool is_integer(const struct hotspots *map, enum hot_figure figure)
{
    return figure_columns[figure].unit == 1 && map->total.of[figure] <= INT32_MAX;
}

static const char *title_end(const struct hotspots *map, enum hot_figure figure)
{
    return map->is_estimated && figure < HOT_LAUNCHES ? " (estimate)" : "";
}

static void declare_figures(FILE *out, const struct hotspots *map)
{
    for (unsigned i = 0; i < HOT_FIGURE_COUNT; i++)
        fprintf(out, ",\"%s%s\":%d", figure_columns[i].title, title_end(map, i),
                is_integer(map, i) ? DTYPE_INTEGER : DTYPE_FLOAT);
}

/* Insight shows a negative number as NA. */
static void write_figures(FILE *out, const struct hotspots *map, const struct hot_figures *figures)
{
    for (unsigned i = 0; i < HOT_FIGURE_COUNT; i++)
        fprintf(out, ",\"%s%s\":[%.*f]", figure_columns[i].title, title_end(map, i),
                is_integer(map, i) ? 0 : figure_columns[i].digits,
                hotspots_know(map, i) ? (double)figures->of[i] / (double)figure_columns[i].unit
                                      : -1.0);
}

static void write_line(FILE *out, const struct writing *writing, const struct leaf *leaf,
                       size_t index)
{
    const struct hot_line *line = &leaf->file->lines.items[leaf->first + index];

    fprintf(out, "%s{\"" KEY_LINE "\":%" PRIu32 ",\"" KEY_RANGES "\":[", index ? "," : "",
            leaf_line_number(leaf, index));
    for (size_t i = 0; i < line->instructions.count; i++) {
        uint64_t address = writing->layout.seats.items[line->instructions.items[i]].address;

        fprintf(out, "%s[\"0x%" PRIx64 "\",\"0x%" PRIx64 "\"]", i ? "," : "", address, address);
    }
    fputc(']', out);
    write_figures(out, writing->map, &line->figures);
    fputc('}', out);
}

static void write_lines(FILE *out, const struct writing *writing)
{
    fprintf(out, "{" CORES ",\"Files Dtype\":{\"Lines\":{\"" KEY_RANGES "\":%d,\"" KEY_LINE "\":%d",
            DTYPE_HIDDEN, DTYPE_INTEGER);
    declare_figures(out, writing->map);
    fputs("}},\"Files\":[", out);
    array_for_each (leaf, &writing->layout.leaves) {
        fprintf(out, "%s{\"" KEY_SOURCE "\":", leaf > writing->layout.leaves.items ? "," : "");
        text_write_json(out, leaf->path);
        fputs(",\"Lines\":[", out);
        for (size_t i = 0; i < leaf->count; i++)
            write_line(out, writing, leaf, i);
        fputs("]}", out);
    }
    fputs("]}", out);
}

static void write_instruction(FILE *out, const struct writing *writing, size_t index)
{
    const struct hot_instruction *call = &writing->map->instructions.items[index];
    const struct seat *seat = &writing->layout.seats.items[index];
    char text[1400];

    fprintf(out, "%s{\"" KEY_ADDRESS "\":\"0x%" PRIx64 "\",\"" KEY_PLACE "\":", index ? "," : "",
            seat->address);
    snprintf(text, sizeof(text), "%s:%" PRIu32, writing->layout.leaves.items[seat->leaf].path,
             seat->line);
    text_write_json(out, text);
    fputs(",\"" KEY_SOURCE "\":", out);
    snprintf(text, sizeof(text), "%.200s%s%.1024s%s", call->text, call->callee ? " <" : "",
             call->callee ?: "", call->callee ? ">" : "");
    text_write_json(out, text);
    fputs(",\"Module\":", out);
    snprintf(text, sizeof(text), "%.255s+0x%" PRIx64, text_base_name(call->module), call->address);
    text_write_json(out, text);
    write_figures(out, writing->map, &call->figures);
    fputc('}', out);
}

static void write_instructions(FILE *out, const struct writing *writing)
{
    fprintf(out,
            "{" CORES ",\"Instructions Dtype\":{\"Instructions\":{\"" KEY_ADDRESS
            "\":%d,\"" KEY_PLACE "\":%d,\"" KEY_SOURCE "\":%d,\"Module\":%d",
            DTYPE_STRING, DTYPE_STRING, DTYPE_STRING, DTYPE_STRING);
    declare_figures(out, writing->map);
    fputs("}},\"Instructions\":[", out);
    for (size_t i = 0; i < writing->map->instructions.count; i++)
        write_instruction(out, writing, i);
    fputs("]}", out);
}

static void write_block(FILE *out, enum block_type type, const char *path, const char *payload)
{
    static const char zeroes[BLOCK_PATH_SIZE];
    size_t size = strlen(payload), padding = -size % BLOCK_ALIGNMENT;
    struct block_header header = {htole64(size + padding), type, (uint8_t)padding,
                                  type == BLOCK_INSTRUCTIONS ? VERSION_WITH_LINES : BLOCK_MARK,
                                  BLOCK_MARK};

    fwrite(&header, sizeof(header), 1, out);
    if (path) {
        fputs(path, out);
        fwrite(zeroes, 1, BLOCK_PATH_SIZE - strlen(path), out);
    }
    fputs(payload, out);
    fwrite(zeroes, 1, padding, out);
}

static int write_table(FILE *out, enum block_type type, const struct writing *writing)
{
    char *json = NULL;
    size_t size;
    FILE *memory = open_memstream(&json, &size);
    int status = 0;

    if (memory)
        (type == BLOCK_LINES ? write_lines : write_instructions)(memory, writing);
    if (!memory || fclose(memory))
        status = fail_no_memory();
    else if (size > BLOCK_JSON_LIMIT)
        status = fail("the hot-spot tables pass MindStudio Insight's 100 MiB; choose less with "
                      "--pid or --steps");
    else
        write_block(out, type, NULL, json);
    free(json);
    return status;
}

static int write_sources(FILE *out, const struct layout *layout)
{
    /* Insight shows nothing without a file. */
    if (!layout->leaves.count)
        write_block(out, BLOCK_SOURCE, "no-stacks", "No event has a stack with a caller.\n");
    array_for_each (leaf, &layout->leaves) {
        char *text = leaf_text(leaf);

        if (!text)
            return -1;
        write_block(out, BLOCK_SOURCE, leaf->path, text);
        free(text);
    }
    return 0;
}

int visualize_write(FILE *out, const struct hotspots *map)
{
    struct writing writing = {map};
    bool failed = layout_build(&writing.layout, map) || write_sources(out, &writing.layout) ||
                  write_table(out, BLOCK_LINES, &writing) ||
                  write_table(out, BLOCK_INSTRUCTIONS, &writing);

    layout_free(&writing.layout);
    return failed ? -1 : 0;
}
