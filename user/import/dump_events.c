/* What each kind of row in a dump means. */
#include "base/text.h"
#include "import/dump_state.h"
#include "ledger/steps.h"

#include <inttypes.h>

#define RANGE_END_NAME "Range end from id "
/* The vendor's number for a device that it does not know. */
#define NO_DEVICE 9999

static const char *name_of(const struct dump_event *event)
{
    const char *name = event->row->cells[COLUMN_NAME];

    return strcasecmp(name, "N/A") ? name : NULL;
}

static int read_mark(struct dump_event *event)
{
    struct record *record = &event->entry.record;

    record->mark.message = define_text(&event->dump->definitions, name_of(event));
    event->process->has_step_ranges |= mark_starts_step(record, NULL);
    return 0;
}

static int read_range_end(struct dump_event *event)
{
    const char *name = event->row->cells[COLUMN_NAME];

    if (!strncasecmp(name, RANGE_END_NAME, strlen(RANGE_END_NAME)))
        event->entry.detail = strtoull(name + strlen(RANGE_END_NAME), NULL, 10);
    return 0;
}

static int read_operator(struct dump_event *event)
{
    const char *type = event->row->cells[COLUMN_TYPE];
    struct operator_record *op = &event->entry.record.op;

    op->source = !strncasecmp(type, "ATEN", 4)  ? OPERATOR_ATEN
                 : !strncasecmp(type, "ATB", 3) ? OPERATOR_ATB
                                                : OPERATOR_ACLNN;
    op->name = define_name(&event->dump->definitions, name_of(event));
    return attribute_number(&event->attributes, "workspace_ptr", &op->workspace)
               ?: attribute_number(&event->attributes, "workspace_size", &op->workspace_size);
}

static int read_launch(struct dump_event *event)
{
    const struct attributes *attributes = &event->attributes;
    struct launch_record *launch = &event->entry.record.launch;
    const char *stream_id = attribute(attributes, "streamId");
    uint64_t blocks = 0;

    launch->name = define_text(&event->dump->definitions, name_of(event));
    launch->stream = STREAM_UNKNOWN;
    launch->naming =
        attribute_is(attributes, "named_by", "operator") ? NAMED_BY_OPERATOR : NAMED_BY_CALL;
    launch->is_graph = attribute_is(attributes, "graph", "true");
    if ((stream_id && *stream_id != '-' &&
         attribute_number(attributes, "streamId", &launch->stream)) ||
        attribute_number(attributes, "stream", &launch->stream) ||
        attribute_number(attributes, "correlation", &launch->correlation) ||
        attribute_number(attributes, "handle", &launch->handle) ||
        attribute_number(attributes, "blocks", &blocks))
        return -1;
    launch->blocks = MIN(blocks, UINT32_MAX);
    return 0;
}

static int read_init(struct dump_event *event)
{
    event->process->has_init = true;
    return 0;
}

static int read_step(struct dump_event *event)
{
    event->process->last_step_time = MAX(event->process->last_step_time, event->entry.record.time);
    return 0;
}

static int read_incomplete(struct dump_event *event)
{
    return attribute_number(&event->attributes, "lost_events", &event->entry.detail);
}

/* The total stays 0 if the row has no figures. */
static int read_device_memory(struct dump_event *event)
{
    struct device_memory_record *memory = &event->entry.record.device_memory;

    memory->device = event->device;
    event->process->has_start_trace |= event->entry.meaning == ROW_START_TRACE;
    if (!strcasecmp(event->row->cells[COLUMN_NAME], "OOM_Snapshot")) {
        uint32_t stack;

        if (dump_stack_of_row(&event->dump->stacks, event->row, &stack))
            return -1;
        event->entry.meaning = ROW_OOM_SNAPSHOT;
        event->entry.detail = stack;
    }
    if (event->device < 0 || !attribute(&event->attributes, "free"))
        return 0;
    return attribute_number(&event->attributes, "total", &memory->total)
               ?: attribute_number(&event->attributes, "free", &memory->free);
}

/* A row with neither a kind nor a meaning repeats what others say, and is passed over. */
static const struct row_kind {
    const char *event, *type; /* with no type, any layer's will do */
    enum record_kind kind;
    int (*read)(struct dump_event *event);
    enum row_meaning meaning;
    enum virtual_call call;
} row_kinds[] = {
    {"MALLOC", NULL, RECORD_ALLOC, dump_read_memory},
    {"FREE", NULL, RECORD_FREE, dump_read_memory},
    {"ACCESS", "READ", RECORD_ACCESS, dump_read_access},
    {"ACCESS", "WRITE", RECORD_ACCESS, dump_read_access},
    {"ACCESS", "UNKNOWN", RECORD_ACCESS, dump_read_access},
    {"OP_LAUNCH", "ATEN_START", RECORD_OPERATOR_START, read_operator},
    {"OP_LAUNCH", "ATEN_END", RECORD_OPERATOR_END, read_operator},
    {"OP_LAUNCH", "ATB_START", RECORD_OPERATOR_START, read_operator},
    {"OP_LAUNCH", "ATB_END", RECORD_OPERATOR_END, read_operator},
    {"OP_LAUNCH", "ACLNN_START", RECORD_OPERATOR_START, read_operator},
    {"OP_LAUNCH", "ACLNN_END", RECORD_OPERATOR_END, read_operator},
    {"KERNEL_LAUNCH", "KERNEL_LAUNCH", RECORD_LAUNCH, read_launch},
    {"KERNEL_LAUNCH", "KERNEL_EXECUTE_START"},
    {"KERNEL_LAUNCH", "KERNEL_EXECUTE_END"},
    {"KERNEL_LAUNCH", "KERNEL_START"},
    {"KERNEL_LAUNCH", "KERNEL_END"},
    {"MSTX", "Mark", RECORD_MARK, read_mark},
    {"MSTX", "Range_start", RECORD_RANGE_START, read_mark},
    {"MSTX", "Range_end", RECORD_RANGE_END, read_range_end, ROW_RANGE_END},
    {"SYSTEM", "ACL_INIT", RECORD_RUNTIME_INIT, read_init},
    {"SYSTEM", "acl init", RECORD_RUNTIME_INIT, read_init},
    {"SYSTEM", "ACL_FINI", RECORD_RUNTIME_FINALIZE},
    {"SYSTEM", "acl finalize", RECORD_RUNTIME_FINALIZE},
    {"SYSTEM", "START_TRACE", RECORD_DEVICE_MEMORY, read_device_memory, ROW_START_TRACE},
    {"SYSTEM", "STOP_TRACE", .meaning = ROW_STOP_TRACE},
    {"SYSTEM", "STEP", .read = read_step, .meaning = ROW_STEP},
    {"SNAPSHOT", "SNAPSHOT", RECORD_DEVICE_MEMORY, read_device_memory},
    {"OOM_DETAIL", "OOM_TRIGGER", RECORD_OOM, dump_read_oom, ROW_OOM_TRIGGER},
    {"OOM_DETAIL", "OOM_RECENT_ALLOC"},
    {"OOM_DETAIL", "OOM_TOP_ALLOC"},

    /* Only our own export has these. */
    {"SYSTEM", "UNPAIRED_MALLOC", RECORD_ALLOC, dump_read_memory},
    {"SYSTEM", "UNPAIRED_FREE", RECORD_FREE, dump_read_memory},
    {"SYSTEM", "ALLOC_FAILED", RECORD_ALLOC_FAILED, dump_read_call},
    {"SYSTEM", "FREE_FAILED", RECORD_FREE_FAILED, dump_read_call},
    {"SYSTEM", "BLOCK_REUSABLE", RECORD_REUSABLE, dump_read_call},
    {"SYSTEM", "MEM_RESERVE", RECORD_VIRTUAL, dump_read_virtual, .call = VIRTUAL_RESERVE},
    {"SYSTEM", "MEM_UNRESERVE", RECORD_VIRTUAL, dump_read_virtual, .call = VIRTUAL_UNRESERVE},
    {"SYSTEM", "MEM_MAP", RECORD_VIRTUAL, dump_read_virtual, .call = VIRTUAL_MAP},
    {"SYSTEM", "MEM_UNMAP", RECORD_VIRTUAL, dump_read_virtual, .call = VIRTUAL_UNMAP},
    {"SYSTEM", "SEGMENT_ADD", RECORD_VIRTUAL, dump_read_virtual, .call = VIRTUAL_SEGMENT_ADD},
    {"SYSTEM", "SEGMENT_DROP", RECORD_VIRTUAL, dump_read_virtual, .call = VIRTUAL_SEGMENT_DROP},
    {"SYSTEM", "INCOMPLETE", .read = read_incomplete, .meaning = ROW_INCOMPLETE},
};

static const struct row_kind *kind_of(const struct dump_row *row)
{
    const char *event = row->cells[COLUMN_EVENT], *type = row->cells[COLUMN_TYPE];
    enum layer layer;

    for (const struct row_kind *kind = row_kinds; kind < row_kinds + COUNT_OF(row_kinds); kind++)
        if (!strcasecmp(event, kind->event) &&
            (kind->type ? !strcasecmp(type, kind->type) : !dump_layer_of(type, &layer)))
            return kind;
    return NULL;
}

static void count_unknown(struct dump *dump, const struct dump_row *row)
{
    const char *event = row->cells[COLUMN_EVENT];

    dump->unknown_memory_rows |= !strcasecmp(event, "MALLOC") || !strcasecmp(event, "FREE") ||
                                 !strncasecmp(row->cells[COLUMN_POINTER], "0x", 2);
    if (!dump->unknown_rows++)
        snprintf(dump->first_unknown, sizeof(dump->first_unknown),
                 "row %" PRIu64 ", with Event '%.40s' and Event Type '%.40s'", row->number, event,
                 row->cells[COLUMN_TYPE]);
}

static int read_device(const struct dump_row *row, int32_t *device)
{
    const char *text = row->cells[COLUMN_DEVICE];
    uint64_t number = NO_DEVICE;

    if (!strcasecmp(text, "host") || !strcasecmp(text, "cpu")) {
        *device = DEVICE_HOST;
        return 0;
    }
    if (!is_absent(text) && strcmp(text, "-1") &&
        dump_number(row, COLUMN_DEVICE, text, NO_DEVICE, &number))
        return -1;
    if (number != NO_DEVICE && number >= MAX_DEVICES)
        return fail_cell(row, COLUMN_DEVICE,
                         "%s is no device's number; give the dump as it was written", text);
    *device = number == NO_DEVICE ? DEVICE_UNKNOWN : (int32_t)number;
    return 0;
}

static int read_common_cells(struct dump_event *event)
{
    const struct dump_row *row = event->row;
    struct record *record = &event->entry.record;
    const char *thread = row->cells[COLUMN_THREAD];
    uint64_t pid, tid = 0, image = 0;

    if (dump_number(row, COLUMN_ID, row->cells[COLUMN_ID], UINT64_MAX, &event->entry.sequence) ||
        dump_clock_read(&event->dump->clock, row, &record->time) ||
        dump_number(row, COLUMN_PROCESS, row->cells[COLUMN_PROCESS], UINT32_MAX, &pid) ||
        (!is_absent(thread) && dump_number(row, COLUMN_THREAD, thread, UINT64_MAX, &tid)) ||
        read_device(row, &event->device) || attribute_number(&event->attributes, "image", &image))
        return -1;
    record->process = (uint32_t)pid;
    record->tid = (uint32_t)tid;
    event->entry.image = (uint32_t)image;
    event->process =
        map_ensure(&event->dump->processes, pack_pair(event->entry.image, record->process));
    return event->process ? 0 : -1;
}

/* Our own export puts an apostrophe before what a spreadsheet would take for a formula. */
static void tidy_cells(struct dump_row *row)
{
    for (enum dump_column column = 0; column < COLUMN_COUNT; column++) {
        char *cell = row->cells[column];

        if (column != COLUMN_NAME && column < COLUMN_PYTHON_STACK)
            row->cells[column] = trim(cell);
        else if (*cell == '\'' && text_looks_like_formula(cell + 1))
            row->cells[column]++;
    }
}

static int add_row(struct dump *dump, struct dump_row *row, const struct row_kind *kind)
{
    struct dump_event event;

    event.dump = dump;
    event.row = row;
    memset(&event.entry, 0, sizeof(event.entry));
    event.entry.record.kind = kind->kind;
    event.entry.meaning = kind->meaning;
    event.entry.file = dump->file;
    if (kind->kind == RECORD_VIRTUAL)
        event.entry.record.virtual_memory.call = kind->call;
    int result = attributes_parse(&event.attributes, row) ?: read_common_cells(&event);
    if (!result && kind->read)
        result = kind->read(&event);
    attributes_free(&event.attributes);
    dump->first_ns = MIN(dump->first_ns, event.entry.record.time);
    dump->last_ns = MAX(dump->last_ns, event.entry.record.time);
    return result ?: timeline_add(&dump->timeline, &event.entry);
}

int dump_take_row(void *context, struct dump_row *row)
{
    struct dump *dump = context;

    if (row->is_torn) {
        dump->torn_rows++;
        return 0;
    }
    tidy_cells(row);
    const struct row_kind *kind = kind_of(row);
    if (!kind)
        count_unknown(dump, row);
    return kind && (kind->kind || kind->meaning) ? add_row(dump, row, kind) : 0;
}
