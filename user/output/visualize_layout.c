#include "output/visualize_layout.h"

#include "analysis/short_name.h"
#include "base/error.h"
#include "base/text.h"
#include "hotspots/listing.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

/* Insight refuses these in a path, and a colon would hide an instruction's line from it. */
#define FORBIDDEN "|;&$><`\\!\"':"
#define ROOM_FOR_SUFFIXES 60
#define MODULE_ALIGNMENT (UINT64_C(1) << 32)
/* Insight compares addresses as JavaScript numbers. */
#define ADDRESS_LIMIT (UINT64_C(1) << 53)
/* So that all the lines of a leaf stay below Insight's million characters. */
#define STAND_IN_LINE 90

static uint32_t number_in_file(const struct hot_file *file, size_t index)
{
    return file->kind == HOT_BINARY ? (uint32_t)index + 1 : file->lines.items[index].number;
}

uint32_t leaf_line_number(const struct leaf *leaf, size_t index)
{
    return number_in_file(leaf->file, leaf->first + index) - leaf->skipped;
}

static int name_leaf(struct leaf *leaf, struct map *taken)
{
    char *valid = text_copy_valid(leaf->file->path), *end = leaf->path;

    if (!valid)
        return -1;
    size_t length = strlen(valid);
    const char *tail = valid + length - MIN(length, INSIGHT_MAX_PATH - ROOM_FOR_SUFFIXES);
    while ((*tail & 0xc0) == 0x80)
        tail++;
    for (; *tail; tail++)
        *end++ = (char)(strchr(FORBIDDEN, *tail) || iscntrl((unsigned char)*tail) ? '_' : *tail);
    free(valid);
    end = stpcpy(end, leaf->file->kind == HOT_BINARY ? ".functions" : length ? "" : "_");
    if (leaf->skipped)
        end += sprintf(end, ".after-line-%" PRIu32, leaf->skipped);
    for (unsigned copy = 2;; copy++) {
        bool *is_taken = map_ensure(taken, XXH3_64bits(leaf->path, strlen(leaf->path)));

        if (!is_taken)
            return -1;
        if (!*is_taken) {
            *is_taken = true;
            return 0;
        }
        sprintf(end, ".%u", copy);
    }
}

static int add_leaves(struct layout *layout, const struct hot_file *file, struct map *taken)
{
    for (size_t i = 0; i < file->lines.count; i++) {
        uint32_t skipped = (number_in_file(file, i) - 1) / INSIGHT_MAX_LINES * INSIGHT_MAX_LINES;

        if ((!i || array_last(&layout->leaves)->skipped != skipped) &&
            (array_push(&layout->leaves,
                        (struct leaf){.file = file, .first = i, .skipped = skipped}) ||
             name_leaf(array_last(&layout->leaves), taken)))
            return -1;
        struct leaf *leaf = array_last(&layout->leaves);
        array_for_each (index, &file->lines.items[i].instructions) {
            struct seat *seat = &layout->seats.items[*index];

            if (!seat->line)
                *seat = (struct seat){seat->address, layout->leaves.count - 1,
                                      leaf_line_number(leaf, leaf->count)};
        }
        leaf->count++;
    }
    return 0;
}

/* Each module starts at a multiple of 2^32, so the low digits stay those of its file. */
static int add_seats(struct layout *layout, const struct hotspots *map)
{
    uint64_t base = 0;

    if (map->instructions.count > INSIGHT_MAX_INSTRUCTIONS)
        return fail("MindStudio Insight shows only a million instructions; choose fewer with "
                    "--pid or --steps");
    array_for_each (instruction, &map->instructions) {
        if (instruction > map->instructions.items &&
            (strcmp(instruction[-1].module, instruction->module) != 0 ||
             instruction[-1].address == instruction->address))
            base = roundup(array_last(&layout->seats)->address + 1, MODULE_ALIGNMENT);
        if (instruction->address >= ADDRESS_LIMIT - base)
            return fail("%s has addresses too high for MindStudio Insight; use `hotspots --json`",
                        instruction->module);
        if (array_push(&layout->seats, (struct seat){base + instruction->address}))
            return -1;
    }
    return 0;
}

int layout_build(struct layout *layout, const struct hotspots *map)
{
    struct map taken = MAP_OF(bool);

    *layout = (struct layout){0};
    int status = add_seats(layout, map);
    array_for_each (file, &map->files)
        status = status ?: add_leaves(layout, file, &taken);
    map_clear(&taken);
    return status;
}

void layout_free(struct layout *layout)
{
    array_free(&layout->leaves);
    array_free(&layout->seats);
}

static void write_stand_in(FILE *out, const struct leaf *leaf)
{
    uint32_t number = 1;

    for (size_t i = 0; i < leaf->count; i++, number++) {
        char name[STAND_IN_LINE - 30];

        for (; number < leaf_line_number(leaf, i); number++)
            fputc('\n', out);
        shorten_function_name(leaf->file->lines.items[leaf->first + i].function ?: "(no name)",
                              name, sizeof(name));
        for (char *end = name; (end = strpbrk(end, "\r\n"));)
            *end = ' ';
        fprintf(out, "%s (%s)\n", name,
                leaf->file->kind == HOT_BINARY ? "build with -g for lines"
                : leaf->file->refusal          ? "the text was left out"
                                               : "no text: see --source");
    }
}

char *leaf_text(const struct leaf *leaf)
{
    struct listing listing = {leaf->file->text, 1};
    char *raw = NULL;
    size_t size, length;
    FILE *out = open_memstream(&raw, &size);
    const char *start = listing_seek(&listing, (uint64_t)leaf->skipped + 1, &length);
    const char *end =
        listing_seek(&listing, (uint64_t)leaf->skipped + INSIGHT_MAX_LINES + 1, &length);

    if (out && start)
        fwrite(start, 1, end ? (size_t)(end - start) : strlen(start), out);
    else if (out)
        write_stand_in(out, leaf);
    char *text = out && !fclose(out) ? text_copy_valid(raw) : NULL;
    free(raw);
    if (!text)
        fail_no_memory();
    return text;
}
