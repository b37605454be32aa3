#include "output/dump_row_parts.h"

#include "ledger/carry.h"

#include <inttypes.h>
#include <stdio.h>

#define ABSENT "N/A"

struct rows {
    const struct summary *summary;
    unsigned left_out;
    int (*take)(void *context, const struct vendor_row *row);
    void *context;
    uint64_t count;
    struct map first_of_pid; /* the first process that has a row, by pid */
};

const char *row_value_text(const struct row_value *value, char buffer[ROW_TEXT_SIZE])
{
    if (value->kind == VALUE_TEXT)
        return value->text;
    snprintf(buffer, ROW_TEXT_SIZE, value->kind == VALUE_ADDRESS ? "0x%016" PRIx64 : "%" PRIu64,
             value->number);
    return buffer;
}

const char *row_pointer_text(const struct vendor_row *row, char buffer[ROW_TEXT_SIZE])
{
    struct row_value pointer = {.kind = VALUE_ADDRESS, .number = row->pointer};

    return row->has_pointer ? row_value_text(&pointer, buffer) : ABSENT;
}

const char *row_device_text(const struct vendor_row *row, char buffer[ROW_TEXT_SIZE])
{
    if (row->device < 0)
        return row->device == DEVICE_HOST ? "cpu" : ABSENT;
    return row_value_text(&(struct row_value){.number = (uint64_t)row->device}, buffer);
}

static void mark_row(struct vendor_row *row, const struct event *event)
{
    enum record_kind kind = event->record->kind;

    if (kind == RECORD_RANGE_END) {
        row_set_kind(row, "MSTX", "Range_end");
        snprintf(row->scratch, sizeof(row->scratch), "Range end from id %" PRIu64, event->range.id);
        row->name = row->scratch;
    } else {
        row_set_kind(row, "MSTX", kind == RECORD_MARK ? "Mark" : "Range_start");
        row->name = event->record->mark.message;
    }
}

static void launch_row(struct vendor_row *row, const struct launch_record *launch)
{
    row_set_kind(row, "KERNEL_LAUNCH", "KERNEL_LAUNCH");
    row->name = launch->name;
    if (launch->stream != STREAM_UNKNOWN)
        row_add_address(row, "stream", launch->stream);
    if (launch->handle)
        row_add_address(row, "handle", launch->handle);
    if (launch->blocks)
        row_add_number(row, "blocks", launch->blocks);
    row_add_text(row, "named_by", launch->naming == NAMED_BY_OPERATOR ? "operator" : NULL);
    row_add_text(row, "graph", launch->is_graph ? "true" : NULL);
    if (launch->correlation)
        row_add_number(row, "correlation", launch->correlation);
}

static void operator_row(struct vendor_row *row, const struct dictionary *names,
                         const struct record *record)
{
    static const char *const types[][2] = {
        [OPERATOR_ATEN] = {"ATEN_START", "ATEN_END"},
        [OPERATOR_ACLNN] = {"ACLNN_START", "ACLNN_END"},
        [OPERATOR_ATB] = {"ATB_START", "ATB_END"},
    };
    const struct operator_record *op = &record->op;

    row_set_kind(row, "OP_LAUNCH", types[op->source][record->kind == RECORD_OPERATOR_END]);
    row->name = dictionary_name(names, op->name);
    if (op->source == OPERATOR_ATB || op->workspace_size) {
        row_add_address(row, "workspace_ptr", op->workspace);
        row_add_number(row, "workspace_size", op->workspace_size);
    }
}

/* False for an event of another kind. */
static bool work_row(struct vendor_row *row, const struct dictionary *names,
                     const struct event *event)
{
    const struct record *record = event->record;

    switch (record->kind) {
    case RECORD_MARK:
    case RECORD_RANGE_START:
    case RECORD_RANGE_END:
        mark_row(row, event);
        return true;
    case RECORD_LAUNCH:
        launch_row(row, &record->launch);
        return true;
    case RECORD_OPERATOR_START:
    case RECORD_OPERATOR_END:
        operator_row(row, names, record);
        return true;
    case RECORD_RUNTIME_INIT:
    case RECORD_RUNTIME_FINALIZE:
        row_set_kind(row, "SYSTEM", record->kind == RECORD_RUNTIME_INIT ? "ACL_INIT" : "ACL_FINI");
        return true;
    default:
        return false;
    }
}

/* Work names no device, and the whole capture is needed to tell if there is only one. */
static int32_t device_of_process(const struct summary *summary, const struct process *process)
{
    int32_t device = process_only_device(ledger_process(summary->ledger, process->id));

    return summary_has_device(summary, device) ? device : DEVICE_UNKNOWN;
}

static unsigned group_of(enum record_kind kind)
{
    switch (kind) {
    case RECORD_ALLOC:
    case RECORD_FREE:
        return ROWS_OF_BLOCKS;
    case RECORD_OPERATOR_START:
    case RECORD_OPERATOR_END:
        return ROWS_OF_OPERATORS;
    case RECORD_LAUNCH:
        return ROWS_OF_KERNELS;
    default:
        return kind == RECORD_ACCESS ? ROWS_OF_ACCESSES : 0;
    }
}

/* A pid comes again after exec or a merge, and a reader must keep the two processes apart. */
static int add_image(struct rows *rows, struct vendor_row *row)
{
    uint32_t *first = map_ensure(&rows->first_of_pid, row->pid);

    if (!first)
        return -1;
    *first = *first ?: row->process;
    if (*first != row->process)
        row_add_number(row, "image", row->process);
    return 0;
}

static int on_event(void *context, const struct event *event)
{
    struct rows *rows = context;
    const struct summary *summary = rows->summary;
    const struct record *record = event->record;

    if (!event->process || !summary_shows(summary, event) || is_torch_range(record) ||
        group_of(record->kind) & rows->left_out)
        return 0;
    struct vendor_row row = {
        .wall_ns = summary->start.wall_ns + record->time,
        .pid = event->process->pid,
        .tid = record->tid,
        .process = record->process,
    };
    if (work_row(&row, &summary->dictionary, event))
        row.device = device_of_process(summary, event->process);
    else
        row_of_memory_event(&row, &summary->dictionary, event);
    if (!row.event)
        return 0;
    row.id = ++rows->count;
    if (event->process->host)
        row_add_text(&row, "host", event->process->host);
    return add_image(rows, &row) ?: rows->take(rows->context, &row);
}

bool dump_has_gaps(const struct summary *summary)
{
    return !summary_is_complete(summary) || ledger_dropped(summary->ledger)->any;
}

struct vendor_row dump_row_of_gaps(const struct summary *summary, uint64_t id, uint32_t pid)
{
    struct vendor_row row = {
        .id = id,
        .wall_ns = summary->start.wall_ns + summary->duration_ns,
        .pid = pid,
        .tid = pid,
        .device = DEVICE_UNKNOWN,
    };

    row_set_kind(&row, "SYSTEM", "INCOMPLETE");
    row_add_number(&row, "lost_events", summary->totals.lost_events);
    return row;
}

int dump_rows_replay(const struct export_request *request, struct progress *progress,
                     int (*take)(void *context, const struct vendor_row *row), void *context)
{
    struct rows rows = {request->summary, request->rows_left_out, take, context,
                        .first_of_pid = MAP_OF(uint32_t)};
    int result =
        summary_replay(rows.summary, &(struct observer){on_event, .context = &rows}, progress);

    map_clear(&rows.first_of_pid);
    return result;
}
