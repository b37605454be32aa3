/* Finds the cores, columns and files of the two JSON blocks, and each file's instructions. */
#include "base/error.h"
#include "base/map.h"
#include "base/sorted.h"
#include "hotspots/visualize_size.h"

#include <xxhash.h>

#define MAX_CORES 1024
#define MAX_KEYS 256
/* Ranges can overlap, so a small file could otherwise ask for hours of work. */
#define MAX_LINKS 50000000

struct located {
    uint64_t address;
    size_t order;
    const cJSON *values;
    size_t file; /* the latest whose ranges hold it, from 1 */
    uint32_t line;
};

struct arranging {
    struct visualize *data;
    ARRAY(struct located) instructions; /* by address */
    ARRAY(size_t) of_file;              /* indexes in those */
    struct map texts;                   /* const char *, by a hash of the path */
    uint64_t links;
    struct shown_size shown;
};

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

static const cJSON *list_in(const cJSON *object, const char *key)
{
    return cJSON_IsArray(member(object, key)) ? member(object, key) : NULL;
}

static int add_column(struct visualize_table *table, const char *name, int dtype)
{
    if (dtype == DTYPE_HIDDEN || !strcmp(name, KEY_LINE) || !strcmp(name, KEY_RANGES))
        return 0;
    array_for_each (column, &table->columns)
        if (!strcmp(column->name, name))
            return 0;
    if (table->columns.count == VISUALIZE_MAX_COLUMNS)
        return fail("a table passes the limit of %d columns", VISUALIZE_MAX_COLUMNS);
    return array_push(&table->columns, (struct visualize_column){name, dtype});
}

/* The older layout declares no columns, and has only whole numbers and strings. */
static int check_row(struct visualize_table *table, const cJSON *row, bool is_declared)
{
    const cJSON *value;

    if (!cJSON_IsObject(row) || cJSON_GetArraySize(row) > MAX_KEYS)
        return fail("a row is not an object of at most %d values", MAX_KEYS);
    cJSON_ArrayForEach(value, row)
    {
        if (!is_declared &&
            add_column(table, value->string, cJSON_IsString(value) ? DTYPE_STRING : DTYPE_INTEGER))
            return -1;
    }
    return 0;
}

static int describe_table(struct visualize_table *table, const char *rows, const cJSON *dtypes)
{
    const cJSON *item;

    if (!table->document)
        return 0;
    table->rows = list_in(table->document, rows);
    cJSON_ArrayForEach(item, list_in(table->document, "Cores"))
    {
        if (!cJSON_IsString(item) || table->cores.count == MAX_CORES)
            return fail("\"Cores\" is not a list of at most %d names", MAX_CORES);
        if (array_push(&table->cores, item->valuestring))
            return -1;
    }
    if (!table->rows || (table->rows->child && !table->cores.count))
        return fail("a table has no list of \"%s\"", table->rows ? "Cores" : rows);
    cJSON_ArrayForEach(item, dtypes)
    {
        if (!item->string || !cJSON_IsNumber(item))
            return fail("the types of \"%s\" are not numbers by name", rows);
        if (add_column(table, item->string, item->valueint))
            return -1;
    }
    return 0;
}

static const cJSON *line_dtypes(const struct visualize *data)
{
    return member(member(data->lines.document, "Files Dtype"), "Lines");
}

static const cJSON *instruction_dtypes(const struct visualize *data)
{
    return member(member(data->instructions.document, "Instructions Dtype"), "Instructions");
}

static const cJSON *first_of(const cJSON *value)
{
    return cJSON_IsArray(value) ? value->child : value;
}

static bool read_address(const cJSON *value, uint64_t *address)
{
    char *end = NULL;

    *address = cJSON_IsString(value) ? strtoull(value->valuestring, &end, 16) : UINT64_MAX;
    return end && end != value->valuestring && !*end;
}

static int by_address(const void *left, const void *right)
{
    const struct located *a = left, *b = right;

    return COMPARE(a->address, b->address) ?: COMPARE(a->order, b->order);
}

static int locate_instructions(struct arranging *arranging)
{
    struct visualize_table *table = &arranging->data->instructions;
    const cJSON *dtypes = instruction_dtypes(arranging->data), *row;

    cJSON_ArrayForEach(row, table->rows)
    {
        struct located located = {.order = arranging->instructions.count, .values = row};

        if (check_row(table, row, dtypes))
            return -1;
        if (!read_address(first_of(member(row, KEY_ADDRESS)), &located.address))
            located.address = UINT64_MAX;
        if (array_push(&arranging->instructions, located))
            return -1;
    }
    array_sort(&arranging->instructions, by_address);
    return 0;
}

static size_t first_from(const struct arranging *arranging, uint64_t address)
{
    return array_count_leading(each, &arranging->instructions, each->address < address);
}

/* The last line to claim an instruction keeps it. */
static int claim_range(struct arranging *arranging, const cJSON *range, uint32_t line)
{
    size_t file = arranging->data->files.count, count = arranging->instructions.count;
    uint64_t from, to;

    if (!read_address(cJSON_GetArrayItem(range, 0), &from) ||
        !read_address(cJSON_GetArrayItem(range, 1), &to))
        return fail("an \"" KEY_RANGES "\" is not a pair of addresses");
    for (size_t i = first_from(arranging, from);
         i < count && arranging->instructions.items[i].address <= to; i++) {
        struct located *located = &arranging->instructions.items[i];

        if (++arranging->links > MAX_LINKS)
            return fail("it passes the limit of 50 million pairs of a line and an instruction");
        if (located->file != file && array_push(&arranging->of_file, i))
            return -1;
        located->file = file;
        located->line = line;
    }
    return 0;
}

static int add_line(struct arranging *arranging, struct visualize_file *file, const cJSON *row)
{
    const cJSON *number = first_of(member(row, KEY_LINE)), *range;
    uint32_t line = cJSON_IsNumber(number) && number->valueint > 0 ? (uint32_t)number->valueint : 0;

    if (check_row(&arranging->data->lines, row, line_dtypes(arranging->data)))
        return -1;
    cJSON_ArrayForEach(range, list_in(row, KEY_RANGES))
    {
        if (claim_range(arranging, range, line))
            return -1;
    }
    return array_push(&file->lines, (struct visualize_row){row, line});
}

static uint32_t line_of(const struct visualize *data, const struct located *located,
                        const char *path)
{
    const char *place = cJSON_GetStringValue(first_of(member(located->values, KEY_PLACE)));
    size_t length = strlen(path);

    if (!data->instructions_name_lines || !place || strncmp(place, path, length) != 0 ||
        place[length] != ':')
        return located->line;
    return (uint32_t)strtoul(place + length + 1, NULL, 10) ?: located->line;
}

static int by_line(const void *left, const void *right)
{
    const struct visualize_row *a = left, *b = right;

    return COMPARE(a->line, b->line);
}

static int add_file(struct arranging *arranging, const cJSON *object)
{
    struct visualize *data = arranging->data;
    const char *path = cJSON_GetStringValue(member(object, KEY_SOURCE));
    const cJSON *row;

    if (!path || strlen(path) > BLOCK_PATH_SIZE)
        return fail("a file has no path of at most %d bytes", BLOCK_PATH_SIZE);
    const char **text = map_find(&arranging->texts, XXH3_64bits(path, strlen(path)));
    if (array_push(&data->files, (struct visualize_file){path, text ? *text : NULL}))
        return -1;
    struct visualize_file *file = array_last(&data->files);
    arranging->of_file.count = 0;
    cJSON_ArrayForEach(row, list_in(object, "Lines"))
    {
        if (add_line(arranging, file, row))
            return -1;
    }
    array_sort(&file->lines, by_line);
    array_sort(&arranging->of_file, compare_size_t);
    array_for_each (index, &arranging->of_file) {
        const struct located *located = &arranging->instructions.items[*index];

        if (array_push(&file->instructions,
                       (struct visualize_row){located->values, line_of(data, located, path)}))
            return -1;
    }
    return shown_size_add(&arranging->shown, file);
}

static int add_files(struct arranging *arranging)
{
    struct visualize *data = arranging->data;
    struct visualize_file rest = {0};
    const cJSON *object;
    int status = 0;

    array_for_each (source, &data->sources) {
        const char **text =
            map_ensure(&arranging->texts, XXH3_64bits(source->path, strlen(source->path)));

        if (!text)
            return -1;
        *text = source->text;
    }
    cJSON_ArrayForEach(object, data->lines.rows)
    {
        status = status ?: add_file(arranging, object);
    }
    array_for_each (located, &arranging->instructions)
        if (!status && !located->file)
            status = array_push(&rest.instructions, (struct visualize_row){located->values});
    if (!status && rest.instructions.count && !(status = array_push(&data->files, rest)))
        return shown_size_add(&arranging->shown, &rest);
    array_free(&rest.instructions);
    return status;
}

int visualize_arrange(struct visualize *data, uint64_t file_size)
{
    struct arranging arranging = {data, .texts = MAP_OF(const char *), .shown = {data, file_size}};
    bool failed = describe_table(&data->lines, "Files", line_dtypes(data)) ||
                  describe_table(&data->instructions, "Instructions", instruction_dtypes(data)) ||
                  locate_instructions(&arranging) || add_files(&arranging);

    array_free(&arranging.instructions);
    array_free(&arranging.of_file);
    map_clear(&arranging.texts);
    return failed ? -1 : 0;
}
