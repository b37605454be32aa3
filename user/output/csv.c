/* The vendor's dump: one row for each event, in its current columns. */
#include "base/error.h"
#include "base/text.h"
#include "output/csv_stacks.h"
#include "output/export_job.h"

#include <inttypes.h>

#define HEADER                                                                                     \
    "ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr,"              \
    "Call Stack(Python),Call Stack(C)"
#define ROW_END "\r\n"
#define ABSENT "N/A"
#define ADDRESS "0x%016" PRIx64

struct csv {
    const struct export_job *job;
    const struct summary *summary;
    FILE *out;
    uint64_t row_count;
    struct map stack_fields; /* the text of each stack, by process and stack */
};

static const char *const event_types[LAYER_COUNT] = {
    [LAYER_HAL] = "HAL",
    [LAYER_PTA] = "PTA",
    [LAYER_PTA_WORKSPACE] = "PTA_WORKSPACE",
    [LAYER_MINDSPORE] = "MINDSPORE",
    [LAYER_ATB] = "ATB",
    [LAYER_TORCH_CPU] = "TORCH_CPU",
    [LAYER_HEAP] = "HOST",
};

static const char *const page_names[] = {
    [PAGE_NORMAL] = "normal",
    [PAGE_HUGE] = "huge",
    [PAGE_GIANT] = "giant",
};

static int write_stacks(struct csv *csv, const struct record *record)
{
    const struct export_request *request = csv->job->request;
    uint32_t stack = record->memory.stack;

    if (!stack || (!request->c_depth && !request->python_depth)) {
        putc(',', csv->out);
        return 0;
    }
    char **field = map_ensure(&csv->stack_fields, pack_pair(record->process, stack));
    if (field && !*field)
        *field = csv_stack_fields(request, record->process, stack);
    if (!field || !*field)
        return fail_no_memory();
    fputs(*field, csv->out);
    return 0;
}

/* Writes the columns from ID to Device Id. */
static void begin_row(struct csv *csv, const struct event *event, const char *kind,
                      const char *type, const char *name, int32_t device)
{
    FILE *out = csv->out;

    fprintf(out, "%" PRIu64 ",%s,%s,", ++csv->row_count, kind, type);
    if (name)
        text_write_csv(out, name);
    else
        fputs(ABSENT, out);
    fprintf(out, ",%" PRIu64 ",%u,%u,", csv->summary->start.wall_ns + event->record->time,
            event->process->pid, event->record->tid);
    if (device >= 0)
        fprintf(out, "%d,", device);
    else
        fputs(device == DEVICE_HOST ? "cpu," : ABSENT ",", out);
}

static int write_memory_row(struct csv *csv, const struct event *event)
{
    const struct memory_record *call = &event->record->memory;
    bool allocation = event->record->kind == RECORD_ALLOC;
    int32_t device = event->book ? event->book->device : DEVICE_UNKNOWN;
    bool pinned = call->layer == LAYER_HAL && device == DEVICE_HOST;
    FILE *out = csv->out;
    char address[24];

    snprintf(address, sizeof(address), ADDRESS, call->address);
    begin_row(csv, event, allocation ? "MALLOC" : "FREE",
              pinned ? "HOST_PINNED" : event_types[call->layer], NULL, device);
    if (event->block)
        fprintf(out, "%s,\"{allocation_id:%" PRIu64 ",addr:%s,size:%" PRIu64, address,
                event->block->id, address, event->block->size);
    else
        fprintf(out, "%s,\"{addr:%s", address, address);
    if (pinned)
        fputs(",pinned:true", out);
    else if (allocation && call->layer == LAYER_HAL)
        fprintf(out, ",owner:CANN@%s,page_type:%s,alloc_type:alloc",
                owner_module_name(call->owner_module), page_names[call->page]);
    fputs("}\",", out);
    if (write_stacks(csv, event->record))
        return -1;
    fputs(ROW_END, out);
    return 0;
}

/* These events name no device, and the whole capture is needed to tell if there is only one. */
static int32_t device_of_process(const struct csv *csv, const struct process *process)
{
    int32_t device = process_only_device(ledger_process(csv->summary->ledger, process->id));

    return summary_has_device(csv->summary, device) ? device : DEVICE_UNKNOWN;
}

static void write_plain_row(struct csv *csv, const struct event *event, const char *kind,
                            const char *type, const char *name)
{
    begin_row(csv, event, kind, type, name, device_of_process(csv, event->process));
    fputs(ABSENT ",,," ROW_END, csv->out);
}

static void write_range_end_row(struct csv *csv, const struct event *event)
{
    char name[48];

    snprintf(name, sizeof(name), "Range end from id %" PRIu64, event->range.id);
    write_plain_row(csv, event, "MSTX", "Range_end", name);
}

static void write_launch_row(struct csv *csv, const struct event *event)
{
    const struct launch_record *launch = &event->record->launch;

    begin_row(csv, event, "KERNEL_LAUNCH", "KERNEL_LAUNCH", launch->name,
              device_of_process(csv, event->process));
    fprintf(csv->out, ABSENT ",\"{stream:" ADDRESS, launch->stream);
    if (launch->handle)
        fprintf(csv->out, ",handle:" ADDRESS, launch->handle);
    if (launch->blocks)
        fprintf(csv->out, ",blocks:%u", launch->blocks);
    fputs("}\",," ROW_END, csv->out);
}

static int on_event(void *context, const struct event *event)
{
    struct csv *csv = context;

    if (!summary_shows(csv->summary, event) || is_torch_range(event->record))
        return 0;
    switch (event->record->kind) {
    case RECORD_ALLOC:
    case RECORD_FREE:
        if (write_memory_row(csv, event))
            return -1;
        break;
    case RECORD_MARK:
        write_plain_row(csv, event, "MSTX", "Mark", event->record->mark.message);
        break;
    case RECORD_RANGE_START:
        write_plain_row(csv, event, "MSTX", "Range_start", event->record->mark.message);
        break;
    case RECORD_RANGE_END:
        write_range_end_row(csv, event);
        break;
    case RECORD_LAUNCH:
        write_launch_row(csv, event);
        break;
    case RECORD_RUNTIME_INIT:
        write_plain_row(csv, event, "SYSTEM", "ACL_INIT", NULL);
        break;
    case RECORD_RUNTIME_FINALIZE:
        write_plain_row(csv, event, "SYSTEM", "ACL_FINI", NULL);
        break;
    default:
        break;
    }
    return export_check(csv->job, csv->out);
}

int csv_write(struct export_job *job)
{
    struct csv csv = {
        .job = job,
        .summary = job->request->summary,
        .out = export_open(job, job->format->main_stem),
        .stack_fields = MAP_OF(char *),
    };
    struct observer observer = {.event = on_event, .context = &csv};
    char **field;

    if (!csv.out)
        return -1;
    fputs(HEADER ROW_END, csv.out);
    int result = summary_replay(csv.summary, &observer, job->request->progress);
    map_for_each (field, &csv.stack_fields)
        free(*field);
    map_clear(&csv.stack_fields);
    return result;
}
