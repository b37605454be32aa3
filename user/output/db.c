/*
 * The dump as MindStudio Insight opens it. Insight pairs a FREE with a MALLOC by device, address
 * and type, whatever the process, and trusts their sizes to be equal and above 0.
 */
#include "base/text.h"
#include "output/db_table.h"
#include "output/export_job.h"

#include <xxhash.h>

struct open_block {
    uint64_t id, size;
};

struct db_file {
    struct db_table table;
    struct map live; /* struct open_block, by Insight's key */
    struct {
        uint64_t id;
        uint32_t pid;
    } last; /* of its rows */
    bool has_device;
};

struct db_export {
    struct export_job *job;
    struct stack_columns stacks;
    struct map holders;      /* the process that holds each key */
    struct map file_indexes; /* by process, of those that need a file to themselves */
    ARRAY(struct db_file) files;
    uint64_t text_size;
};

static const struct row_value *value_of(const struct vendor_row *row, const char *key)
{
    for (size_t i = 0; i < row->value_count; i++)
        if (!strcmp(row->values[i].key, key))
            return &row->values[i];
    return NULL;
}

static uint64_t number_of(const struct vendor_row *row, const char *key)
{
    const struct row_value *value = value_of(row, key);

    return value ? value->number : 0;
}

static void add_value(struct vendor_row *row, struct row_value value)
{
    if (row->value_count < MAX_ROW_VALUES)
        row->values[row->value_count++] = value;
}

static bool is_malloc(const struct vendor_row *row)
{
    return !strcmp(row->event, "MALLOC");
}

static bool is_block_row(const struct vendor_row *row)
{
    return is_malloc(row) || !strcmp(row->event, "FREE");
}

/* Not a free of an unknown block, an empty block, or a mapping, which can be freed in parts. */
static bool can_be_paired(const struct vendor_row *row)
{
    const struct row_value *form = value_of(row, "alloc_type");

    return number_of(row, "allocation_id") && number_of(row, "size") &&
           !(form && !strcmp(form->text, "mmap"));
}

static uint64_t key_of(const struct vendor_row *row)
{
    const uint64_t place[] = {row->pointer, (uint64_t)row->device};

    return XXH3_64bits_withSeed(place, sizeof(place), XXH3_64bits(row->type, strlen(row->type)));
}

static int find_clashes(void *context, const struct vendor_row *row)
{
    struct db_export *export = context;

    if (!is_block_row(row) || !can_be_paired(row) || map_find(&export->file_indexes, row->process))
        return 0;
    uint32_t *holder = map_ensure(&export->holders, key_of(row));
    if (!holder)
        return -1;
    if (*holder && *holder != row->process) {
        size_t *index = map_ensure(&export->file_indexes, row->process);
        return index ? (*index = export->file_indexes.count, 0) : -1;
    }
    *holder = row->process;
    if (!is_malloc(row))
        map_remove(&export->holders, key_of(row));
    return 0;
}

/* These two give the file a span of time, and the last a device, without which it does not open. */
static int add_trace_row(struct db_file *file, const char *type, uint64_t wall_ns, int32_t device)
{
    struct vendor_row row = {file->last.id, "SYSTEM",       type,           NULL,
                             wall_ns,       file->last.pid, file->last.pid, device};

    return db_table_add(&file->table, &row, (struct stack_cells){0});
}

/* The vendor's own way to say that an address was handed out again while it was live. */
static int add_shadow_free(struct db_file *file, struct vendor_row row, struct open_block block)
{
    row.event = "FREE";
    row.value_count = 0;
    add_value(&row, (struct row_value){"allocation_id", .number = block.id});
    add_value(&row, (struct row_value){"addr", VALUE_ADDRESS, .number = row.pointer});
    add_value(&row, (struct row_value){"size", .number = block.size});
    add_value(&row, (struct row_value){"shadow", VALUE_TEXT, .text = "true"});
    return db_table_add(&file->table, &row, (struct stack_cells){0});
}

static int adapt_block_row(struct db_file *file, struct vendor_row *row)
{
    if (!can_be_paired(row)) {
        add_value(row, (struct row_value){"type", VALUE_TEXT, .text = row->type});
        row->type = is_malloc(row) ? "UNPAIRED_MALLOC" : "UNPAIRED_FREE";
        row->event = "SYSTEM";
        return 0;
    }
    if (!is_malloc(row)) {
        map_remove(&file->live, key_of(row));
        return 0;
    }
    struct open_block *block = map_ensure(&file->live, key_of(row));
    if (!block || (block->id && add_shadow_free(file, *row, *block)))
        return -1;
    *block = (struct open_block){number_of(row, "allocation_id"), number_of(row, "size")};
    /* Insight's breakdown leaves out a block without one. */
    if (!value_of(row, "owner"))
        add_value(row, (struct row_value){"owner", VALUE_TEXT, .text = row->type});
    return 0;
}

static size_t text_size_of(const struct vendor_row *row, struct stack_cells stacks)
{
    size_t size =
        strlen(row->name ?: "") + strlen(stacks.python ?: "") + strlen(stacks.native ?: "");

    for (size_t i = 0; i < row->value_count; i++)
        if (row->values[i].kind == VALUE_TEXT)
            size += strlen(row->values[i].text ?: "");
    return size;
}

static int write_row(void *context, const struct vendor_row *given)
{
    struct db_export *export = context;
    const size_t *index = map_find(&export->file_indexes, given->process);
    struct db_file *file = &export->files.items[index ? *index : 0];
    struct vendor_row row = *given;
    struct stack_cells stacks;

    file->last.pid = row.pid;
    if (!file->last.id &&
        add_trace_row(file, "START_TRACE", export->job->request->summary->start.wall_ns,
                      DEVICE_UNKNOWN))
        return -1;
    file->last.id = row.id;
    file->has_device |= row.device != DEVICE_UNKNOWN;
    if ((is_block_row(&row) && adapt_block_row(file, &row)) ||
        stack_columns_of(&export->stacks, &row, &stacks))
        return -1;
    export->text_size += text_size_of(&row, stacks);
    return export_check_size(export->job, export->text_size)
               ?: db_table_add(&file->table, &row, stacks);
}

static int finish_file(struct db_export *export, size_t index)
{
    const struct summary *summary = export->job->request->summary;
    struct db_file *file = &export->files.items[index];
    char suffix[24] = "";

    if (!file->last.id++ &&
        add_trace_row(file, "START_TRACE", summary->start.wall_ns, DEVICE_UNKNOWN))
        return -1;
    if (dump_has_gaps(summary)) {
        struct vendor_row row = dump_row_of_gaps(summary, file->last.id++, file->last.pid);

        if (db_table_add(&file->table, &row, (struct stack_cells){0}))
            return -1;
    }
    if (add_trace_row(file, "STOP_TRACE", summary->start.wall_ns + summary->duration_ns,
                      file->has_device ? DEVICE_UNKNOWN : DEVICE_HOST))
        return -1;
    /* Insight takes only digits after the stem. */
    if (index)
        snprintf(suffix, sizeof(suffix), "%03zu", index + 1);
    FILE *out = export_open_with_suffix(export->job, export->job->format->main_stem, suffix);
    return !out || db_table_copy_to(&file->table, out) ? -1 : export_publish(export->job);
}

static int write_files(struct db_export *export)
{
    const struct export_request *request = export->job->request;

    if (request->summary->processes.count > 1 &&
        dump_rows_replay(request, NULL, find_clashes, export))
        return -1;
    map_clear(&export->holders);
    while (export->files.count <= export->file_indexes.count)
        if (array_push(&export->files, (struct db_file){.live = MAP_OF(struct open_block)}) ||
            db_table_open(&array_last(&export->files)->table))
            return -1;
    if (dump_rows_replay(request, request->progress, write_row, export))
        return -1;
    for (size_t i = 0; i < export->files.count; i++)
        if (finish_file(export, i))
            return -1;
    return 0;
}

int db_write(struct export_job *job)
{
    struct db_export export = {job, STACK_COLUMNS(job->request, text_write_printable),
                               MAP_OF(uint32_t), MAP_OF(size_t)};
    int status = write_files(&export);

    array_for_each (file, &export.files) {
        db_table_close(&file->table);
        map_clear(&file->live);
    }
    array_free(&export.files);
    map_clear(&export.holders);
    map_clear(&export.file_indexes);
    stack_columns_free(&export.stacks);
    return status;
}
