/* Spreads each stack's weight over its files, lines and instructions. */
#include "hotspots/hotspots.h"

#include "analysis/places.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "capture/source_texts.h"
#include "hotspots/weights.h"

#define NO_MODULE "(code in no file)"

/* Where a file, line or instruction is in its array. */
struct row {
    size_t index;
    size_t last_stack; /* to have been added to it, counted from 1; 0 in a new row */
};

struct builder {
    struct hotspots *map;
    const struct dictionary *dictionary;
    struct map rows;  /* by a hash of what each stands for */
    struct map links; /* the pairs of a line and an instruction that are known */
    size_t stack;
    const struct hot_figures *weight;
};

static void count_once(const struct builder *builder, struct row *row, struct hot_figures *figures)
{
    if (row->last_stack != builder->stack)
        hot_figures_add(figures, builder->weight);
    row->last_stack = builder->stack;
}

static struct hot_file file_of(const struct place *place)
{
    if (place->frame->python)
        return (struct hot_file){place->symbol->file, place->role == PLACE_PYTHON_USER
                                                          ? HOT_PYTHON
                                                          : HOT_PYTHON_LIBRARY};
    if (place->symbol->file && place->symbol->line)
        return (struct hot_file){place->symbol->file, HOT_NATIVE};
    return (struct hot_file){place->frame->module_path ?: NO_MODULE, HOT_BINARY};
}

static struct hot_file *count_file(struct builder *builder, struct hot_file file, uint64_t key)
{
    struct row *row = map_ensure(&builder->rows, key);
    struct hotspots *map = builder->map;

    if (row && !row->last_stack) {
        row->index = map->files.count;
        if (file.kind != HOT_BINARY)
            file.text = source_texts_find(&builder->dictionary->sources, file.path, &file.refusal);
        if (array_push(&map->files, file))
            return NULL;
    }
    if (!row)
        return NULL;
    count_once(builder, row, &map->files.items[row->index].figures);
    return &map->files.items[row->index];
}

static struct hot_line *count_line(struct builder *builder, struct hot_file *file,
                                   struct hot_line line, uint64_t key)
{
    struct row *row = map_ensure(&builder->rows, key);

    if (row && !row->last_stack) {
        row->index = file->lines.count;
        if (array_push(&file->lines, line))
            return NULL;
    }
    if (!row)
        return NULL;
    count_once(builder, row, &file->lines.items[row->index].figures);
    return &file->lines.items[row->index];
}

/* Merged captures have a frame each for one instruction, and can have two builds at one path. */
static int count_instruction(struct builder *builder, const struct frame *frame,
                             struct hot_line *line, uint64_t line_key)
{
    uint64_t key = hash_text(frame->call, hash_text(frame->module_path, ~frame->address));
    struct row *row = map_ensure(&builder->rows, key);
    struct hotspots *map = builder->map;

    if (!row)
        return -1;
    if (!row->last_stack) {
        struct hot_instruction instruction = {frame->module_path, frame->address - frame->call_size,
                                              frame->call, frame->callee};

        row->index = map->instructions.count;
        if (array_push(&map->instructions, instruction))
            return -1;
    }
    count_once(builder, row, &map->instructions.items[row->index].figures);
    bool *linked = map_ensure(&builder->links, hash_number(key, line_key));
    if (!linked || (!*linked && array_push(&line->instructions, row->index)))
        return -1;
    *linked = true;
    return 0;
}

static int count_place(struct builder *builder, const struct place *place, bool is_headline)
{
    struct hot_file wanted = file_of(place);
    bool is_binary = wanted.kind == HOT_BINARY;
    struct hot_line named = {is_binary ? 0 : place->symbol->line, place->symbol->function};
    uint64_t file_key = hash_text(wanted.path, is_binary);
    uint64_t line_key =
        is_binary ? hash_text(named.function, file_key) : hash_number(named.number, file_key);
    struct hot_file *file = count_file(builder, wanted, file_key);
    struct hot_line *line = file ? count_line(builder, file, named, line_key) : NULL;

    if (!line)
        return -1;
    file->names_sites |= is_headline;
    return place->frame->call ? count_instruction(builder, place->frame, line, line_key) : 0;
}

static bool is_shown(const struct place *place)
{
    return place->role != PLACE_PLUMBING &&
           (!place->frame->python || (place->symbol->file && place->symbol->line));
}

static int count_stack(struct builder *builder, uint32_t stack, enum layer layer)
{
    const struct dictionary *dictionary = builder->dictionary;
    struct places places;
    bool placed = false;
    int status = places_of(&places, dictionary, dictionary_stack(dictionary, stack), layer);

    builder->stack++;
    for (size_t i = 0; !status && i < places.list.count; i++) {
        if (is_shown(&places.list.items[i])) {
            status = count_place(builder, &places.list.items[i], i == places.headline);
            placed = true;
        }
    }
    if (!placed)
        hot_figures_add(&builder->map->unplaced, builder->weight);
    array_free(&places.list);
    return status;
}

static int by_address(const void *left, const void *right, void *instructions)
{
    const struct hot_instruction *all = instructions;
    const struct hot_instruction *a = &all[*(const size_t *)left],
                                 *b = &all[*(const size_t *)right];

    return strcmp(a->module, b->module) ?: COMPARE(a->address, b->address) ?: strcmp(a->text, b->text);
}

static void renumber(struct hot_file *file, const size_t *new_indexes)
{
    array_for_each (line, &file->lines) {
        array_for_each (index, &line->instructions)
            *index = new_indexes[*index];
        array_sort(&line->instructions, compare_size_t);
    }
}

static int sort_instructions(struct hotspots *map)
{
    size_t count = map->instructions.count;
    size_t *order = calloc(2 * count + 1, sizeof(*order));
    struct hot_instruction *sorted = calloc(count + 1, sizeof(*sorted));

    if (!order || !sorted) {
        free(order);
        free(sorted);
        return fail_no_memory();
    }
    size_t *new_indexes = order + count;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof(*order), by_address, map->instructions.items);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = map->instructions.items[order[i]];
        new_indexes[order[i]] = i;
    }
    array_for_each (file, &map->files)
        renumber(file, new_indexes);
    free(order);
    free(map->instructions.items);
    map->instructions.items = sorted;
    map->instructions.capacity = count;
    return 0;
}

static int hotter_first(const struct hot_figures *a, const struct hot_figures *b)
{
    return COMPARE(b->of[HOT_BYTES], a->of[HOT_BYTES])
               ?: COMPARE(b->of[HOT_API_NS], a->of[HOT_API_NS]);
}

static int by_number(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;

    return COMPARE(a->number, b->number) ?: hotter_first(&a->figures, &b->figures) ?:
           strcmp(a->function ?: "", b->function ?: "");
}

/* Start-up code is in every stack, so weight alone would put it first. */
static int by_interest(const void *left, const void *right)
{
    const struct hot_file *a = left, *b = right;

    return COMPARE(b->names_sites, a->names_sites) ?:
           COMPARE(MAX(a->kind, HOT_PYTHON), MAX(b->kind, HOT_PYTHON)) ?:
           hotter_first(&a->figures, &b->figures) ?: strcmp(a->path, b->path);
}

int hotspots_build(struct hotspots *map, const struct summary *summary, struct progress *progress)
{
    struct builder builder = {map, &summary->dictionary, MAP_OF(struct row), MAP_OF(bool)};
    struct map weights = MAP_OF(struct hot_figures);

    *map = (struct hotspots){0};
    int status = weigh_stacks(&weights, map, summary, progress);
    map_for_each (builder.weight, &weights) {
        uint64_t pair = map_key_of(builder.weight);

        status = status ?: count_stack(&builder, (uint32_t)(pair >> 32), (uint32_t)pair);
    }
    map_clear(&weights);
    map_clear(&builder.rows);
    map_clear(&builder.links);
    array_for_each (file, &map->files)
        array_sort(&file->lines, by_number);
    array_sort(&map->files, by_interest);
    return status ?: sort_instructions(map);
}

void hotspots_free(struct hotspots *map)
{
    array_for_each (file, &map->files) {
        array_for_each (line, &file->lines)
            array_free(&line->instructions);
        array_free(&file->lines);
    }
    array_free(&map->files);
    array_free(&map->instructions);
}
