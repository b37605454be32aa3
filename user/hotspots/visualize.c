#include "hotspots/visualize.h"

#include "base/error.h"
#include "base/json_size.h"
#include "base/text.h"
#include "capture/format.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_BLOCKS 100000
#define MAX_SOURCE_BYTES (256 << 20)

struct walk {
    struct visualize *data;
    int fd;
    uint64_t size, source_bytes;
};

bool visualize_recognise(const char *path, int fd)
{
    struct block_header header = {0};
    ssize_t size = pread(fd, &header, sizeof(header), 0);

    if (size < 0 || !memcmp(&header, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)))
        return false;
    return !fnmatch("*.bin", path, 0) ||
           (header.version == BLOCK_MARK && header.reserved == BLOCK_MARK && header.padding < 4);
}

static char *read_text(const struct walk *walk, uint64_t offset, size_t size)
{
    char *bytes = calloc(size + 1, 1), *text = NULL;

    if (!bytes)
        fail_no_memory();
    else if (pread(walk->fd, bytes, size, (off_t)offset) != (ssize_t)size)
        fail("the bytes at offset %" PRIu64 " cannot be read", offset);
    else
        text = text_copy_valid(bytes);
    free(bytes);
    return text;
}

static int read_source(struct walk *walk, uint64_t start, size_t size)
{
    if ((walk->source_bytes += BLOCK_PATH_SIZE + size) > MAX_SOURCE_BYTES)
        return fail("its source files pass the limit of 256 MiB");
    if (array_push(&walk->data->sources, (struct visualize_source){0}))
        return -1;
    struct visualize_source *source = array_last(&walk->data->sources);
    source->path = read_text(walk, start - BLOCK_PATH_SIZE, BLOCK_PATH_SIZE);
    source->text = source->path ? read_text(walk, start, size) : NULL;
    return source->text ? 0 : -1;
}

static int read_table(const struct walk *walk, struct visualize_table *table, uint8_t type,
                      uint64_t start, size_t size)
{
    if (size > BLOCK_JSON_LIMIT)
        return fail("its block of %s passes the limit of 100 MiB", visualize_block_name(type));
    char *json = read_text(walk, start, size);
    if (!json)
        return -1;
    bool fits = !json_has_too_many_values(json, strlen(json));
    table->document = fits ? cJSON_Parse(json) : NULL;
    free(json);
    if (cJSON_IsObject(table->document))
        return 0;
    return fail("its block of %s %s", visualize_block_name(type),
                fits ? "is not a JSON object" : "passes the limit of 16 million values");
}

/* As in Insight, only the first table of each kind counts. */
static int read_payload(struct walk *walk, const struct visualize_block *block, uint64_t start)
{
    struct visualize *data = walk->data;
    size_t size = block->length - block->padding;

    if (block->type == BLOCK_SOURCE)
        return read_source(walk, start, size);
    if (block->type == BLOCK_LINES && !data->lines.document)
        return read_table(walk, &data->lines, block->type, start, size);
    if (block->type != BLOCK_INSTRUCTIONS || data->instructions.document)
        return 0;
    data->instructions_name_lines = block->version == VERSION_WITH_LINES;
    return read_table(walk, &data->instructions, block->type, start, size);
}

static int read_block(struct walk *walk, uint64_t *offset)
{
    struct block_header header;

    if (walk->data->blocks.count == MAX_BLOCKS)
        return fail("it passes the limit of 100,000 blocks");
    if (pread(walk->fd, &header, sizeof(header), (off_t)*offset) != sizeof(header))
        return fail("it ends inside the header at offset %" PRIu64, *offset);
    struct visualize_block block = {*offset, le64toh(header.length), header.type, header.padding,
                                    header.version};
    uint64_t start = *offset + sizeof(header) + (block.type == BLOCK_SOURCE ? BLOCK_PATH_SIZE : 0);
    if (block.padding >= BLOCK_ALIGNMENT || block.padding > block.length ||
        (!*offset && header.reserved != BLOCK_MARK))
        return fail("no block starts at offset %" PRIu64, *offset);
    if (start > walk->size || block.length > walk->size - start)
        return fail("it ends inside the block at offset %" PRIu64, *offset);
    *offset = start + block.length;
    return array_push(&walk->data->blocks, block) ?: read_payload(walk, &block, start);
}

int visualize_read(struct visualize *data, const char *path, int fd)
{
    struct stat status;
    uint64_t offset = 0;

    *data = (struct visualize){0};
    if (fstat(fd, &status))
        return fail("cannot read %s: %m", path);
    struct walk walk = {data, fd, (uint64_t)status.st_size};
    int result = walk.size ? 0 : fail("it is empty");
    while (!result && offset < walk.size)
        result = read_block(&walk, &offset);
    if (!result && !visualize_arrange(data, walk.size))
        return 0;
    return fail("cannot read %s as a visualize_data.bin: %s; give a whole file from msProf or "
                "--format hotspots",
                path, error_message());
}

static void table_free(struct visualize_table *table)
{
    cJSON_Delete(table->document);
    array_free(&table->cores);
    array_free(&table->columns);
}

void visualize_free(struct visualize *data)
{
    array_for_each (source, &data->sources) {
        free(source->path);
        free(source->text);
    }
    array_for_each (file, &data->files) {
        array_free(&file->lines);
        array_free(&file->instructions);
    }
    array_free(&data->blocks);
    array_free(&data->sources);
    array_free(&data->files);
    table_free(&data->lines);
    table_free(&data->instructions);
}

const cJSON *visualize_value(const struct visualize_row *row, const struct visualize_column *column,
                             size_t core)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(row->values, column->name);

    /* A raw value can be a list of its own. */
    if (cJSON_IsArray(value) && column->dtype != DTYPE_JSON)
        value = cJSON_GetArrayItem(value, (int)core) ?: value->child;
    return cJSON_IsNull(value) || (cJSON_IsNumber(value) && value->valuedouble < 0) ? NULL : value;
}

const char *visualize_block_name(uint8_t type)
{
    static const char *const names[] = {
        [0x1] = "source text",      [0x2] = "trace",
        [0x3] = "figures by line",  [0x4] = "figures by instruction",
        [0x5] = "operator summary", [0x6] = "compute load",
        [0x7] = "compute load",     [0x8] = "memory",
        [0x9] = "memory",           [0xc] = "load across cores",
        [0xd] = "roofline",         [0xe] = "cache lines",
        [0xf] = "stall reasons",
    };

    return type < COUNT_OF(names) && names[type] ? names[type] : "unknown";
}
