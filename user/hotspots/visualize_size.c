#include "hotspots/visualize_size.h"

#include "base/error.h"
#include "base/expansion.h"
#include "base/units.h"
#include "hotspots/listing.h"

/* Each row is shown for each core, and an instruction for each file that claims it. */
#define SHOWN_EXPANSION 200
/* About what one takes in memory, apart from its text. */
#define VALUE_SIZE 80

static uint64_t size_of_value(const cJSON *value)
{
    uint64_t size = VALUE_SIZE + strlen(value->string ?: "") + strlen(value->valuestring ?: "");

    for (const cJSON *item = value->child; item; item = item->next)
        size += size_of_value(item);
    return size;
}

/* For one core at most. */
static uint64_t size_of_cell(const struct visualize_row *row, const struct visualize_column *column)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(row->values, column->name);
    uint64_t size = VALUE_SIZE;

    if (cJSON_IsArray(value) && column->dtype != DTYPE_JSON)
        for (const cJSON *item = value->child; item; item = item->next)
            size = MAX(size, size_of_value(item));
    else if (value)
        size = size_of_value(value);
    return size + strlen(column->name);
}

static int count_as_shown(struct shown_size *shown, uint64_t size)
{
    const struct visualize *data = shown->data;
    uint64_t limit = expansion_limit(shown->file_size, SHOWN_EXPANSION);

    shown->size += size * MAX(data->lines.cores.count, data->instructions.cores.count);
    if (shown->size <= limit)
        return 0;
    return fail("its rows, for each core, pass the limit of %s for a file of its size",
                label_bytes(limit).text);
}

static int count_rows(struct shown_size *shown, const struct visualize_table *table,
                      const struct visualize_row *rows, size_t count, const char *text)
{
    struct listing listing = {text, 1};

    for (size_t i = 0; i < count; i++) {
        size_t size = 0;

        listing_seek(&listing, rows[i].line, &size);
        array_for_each (column, &table->columns)
            size += size_of_cell(&rows[i], column);
        if (count_as_shown(shown, VALUE_SIZE + size))
            return -1;
    }
    return 0;
}

int shown_size_add(struct shown_size *shown, const struct visualize_file *file)
{
    const struct visualize *data = shown->data;

    return count_as_shown(shown, VALUE_SIZE + strlen(file->path ?: "")) ?:
           count_rows(shown, &data->lines, file->lines.items, file->lines.count, file->text) ?:
           count_rows(shown, &data->instructions, file->instructions.items,
                      file->instructions.count, NULL);
}
