/* Chrome trace files with the vendor's tracks: one for the host and one for each device. */
#include "base/error.h"
#include "base/text.h"
#include "output/export_job.h"
#include "output/lanes.h"

#include <inttypes.h>

/* The vendor puts these tracks under made-up pids. */
#define MSTX_PID 0
#define LEAK_PID 1

#define NS_PER_US 1000

struct trace_file {
    FILE *out;
    int32_t device;
    bool has_events;
    struct lanes lanes;
};

struct trace {
    struct export_job *job;
    const struct summary *summary;
    ARRAY(struct trace_file) files; /* the host's first */
};

/* Which files get an event that belongs to no book. Without a process, all of them do. */
enum audience {
    DEVICES_OF_PROCESS, /* or the host's, if the process has no device */
    HOST_AND_DEVICES
};

static const char *const counter_names[LAYER_COUNT] = {
    [LAYER_HAL] = "hal memory",
    [LAYER_PTA] = "torch allocated memory",
    [LAYER_PTA_WORKSPACE] = "torch workspace allocated memory",
    [LAYER_MINDSPORE] = "mindspore allocated memory",
    [LAYER_ATB] = "atb allocated memory",
    [LAYER_TORCH_CPU] = "torch cpu memory",
    [LAYER_HEAP] = "memory",
};

/* What is on no NPU goes to the host's file. */
static struct trace_file *file_of(const struct trace *trace, int32_t device)
{
    array_for_each (file, &trace->files)
        if (file->device == device)
            return file;
    return trace->files.items;
}

static bool is_audience(const struct trace *trace, const struct trace_file *file,
                        const struct process *process, enum audience audience)
{
    bool is_host = file->device == DEVICE_HOST;

    if (!process || (is_host && audience == HOST_AND_DEVICES))
        return true;
    array_for_each (book, &ledger_process(trace->summary->ledger, process->id)->books)
        if ((*book)->visible && (*book)->device >= 0 &&
            (is_host || (*book)->device == file->device))
            return !is_host;
    return is_host;
}

/* Names are ours and need no escaping. The caller closes the object. */
static void begin_event(struct trace_file *file, char phase, const char *name, uint32_t pid,
                        uint32_t tid)
{
    fprintf(file->out, "%s\n{\"ph\":\"%c\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u",
            file->has_events ? "," : "", phase, name, pid, tid);
    file->has_events = true;
}

static void write_time(FILE *out, uint64_t time)
{
    fprintf(out, ",\"ts\":%" PRIu64 ".%03u", time / NS_PER_US, (unsigned)(time % NS_PER_US));
}

/* In whole microseconds: rounding in a viewer could make slices that end together overlap. */
static void write_span(FILE *out, uint64_t start, uint64_t end)
{
    fprintf(out, ",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64, start / NS_PER_US,
            end / NS_PER_US - start / NS_PER_US);
}

static void write_counter(struct trace_file *file, const struct event *event)
{
    const struct book *book = event->book;
    bool pinned = book->layer == LAYER_HAL && book->device == DEVICE_HOST;

    begin_event(file, 'C', pinned ? "pin memory" : counter_names[book->layer], event->process->pid,
                event->record->tid);
    write_time(file->out, event->record->time);
    fprintf(file->out, ",\"args\":{\"size\":%" PRIu64 "}}", book->live_bytes);
}

static int write_bar(const struct trace *trace, const struct block *block, uint64_t address,
                     uint64_t end, bool never_freed)
{
    const struct book *book = block->site->book;
    struct trace_file *file = file_of(trace, book->device);
    uint32_t lane;
    char name[48];

    if (lanes_place(&file->lanes, block->time / NS_PER_US, end / NS_PER_US, never_freed, &lane))
        return -1;
    snprintf(name, sizeof(name), "mem %" PRIu64 " leak", address);
    begin_event(file, 'X', name, LEAK_PID, lane);
    write_span(file->out, block->time, end);
    fprintf(file->out,
            ",\"args\":{\"addr\":%" PRIu64 ",\"size\":%" PRIu64
            ",\"pid\":%u,\"layer\":\"%s\",\"step\":%u,\"reason\":\"%s\"}}",
            address, block->size, book->process->pid, layer_name(book->layer), block->latest_step,
            never_freed ? "never freed" : "freed late");
    return export_check(trace->job, file->out);
}

/* The vendor's rule: allocated in step 2 or later, and live through two starts of a step. */
static bool was_freed_late(const struct event *event)
{
    uint32_t step = event->block->latest_step;

    return step >= 2 && event->process->steps.count - step >= 2;
}

static int on_block_event(const struct trace *trace, const struct event *event)
{
    const struct record *record = event->record;
    struct trace_file *file = file_of(trace, event->book->device);

    write_counter(file, event);
    if (record->kind == RECORD_FREE && was_freed_late(event))
        return write_bar(trace, event->block, record->memory.address, record->time, false);
    return export_check(trace->job, file->out);
}

static void write_text_argument(FILE *out, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    fprintf(out, ",\"args\":{\"%s\":", key);
    text_write_json(out, text);
    putc('}', out);
}

static void write_instant_arguments(const struct trace *trace, FILE *out,
                                    const struct record *record)
{
    const struct memory_record *call = &record->memory;

    switch (record->kind) {
    case RECORD_ALLOC_FAILED:
        fprintf(out, ",\"args\":{\"layer\":\"%s\",\"size\":%" PRIu64 ",\"status\":%u}",
                layer_name(call->layer), call->size, call->status);
        break;
    case RECORD_FREE_FAILED:
        fprintf(out, ",\"args\":{\"layer\":\"%s\",\"addr\":%" PRIu64 ",\"status\":%u}",
                layer_name(call->layer), call->address, call->status);
        break;
    case RECORD_MARK:
    case RECORD_RANGE_START:
        write_text_argument(out, "message", record->mark.message);
        break;
    case RECORD_LAUNCH:
        write_text_argument(out, "name", record->launch.name);
        break;
    case RECORD_LOSS:
        fprintf(out, ",\"args\":{\"events\":%" PRIu64 ",\"from_us\":%" PRIu64 "}",
                record->loss.events, record->loss.since / NS_PER_US);
        break;
    case RECORD_GAP:
        fprintf(out,
                ",\"args\":{\"from_us\":%" PRIu64 ",\"module\":", record->gap.since / NS_PER_US);
        text_write_json(out,
                        dictionary_module_path(&trace->summary->dictionary, record->gap.module));
        putc('}', out);
        break;
    default:
        break;
    }
}

static int write_instant(const struct trace *trace, const struct event *event, const char *name,
                         uint32_t pid, enum audience audience)
{
    array_for_each (file, &trace->files) {
        if (event->book ? file != file_of(trace, event->book->device)
                        : !is_audience(trace, file, event->process, audience))
            continue;
        begin_event(file, 'i', name, pid, event->record->tid);
        write_time(file->out, event->record->time);
        fputs(",\"s\":\"p\"", file->out);
        write_instant_arguments(trace, file->out, event->record);
        putc('}', file->out);
        if (export_check(trace->job, file->out))
            return -1;
    }
    return 0;
}

static int write_range_edge(const struct trace *trace, const struct event *event, const char *edge)
{
    const struct range *range = &event->range;
    char name[48];

    snprintf(name, sizeof(name), "mstx_%s%" PRIu64 "_%s", range->step ? "step" : "range",
             range->step ? range->step : range->id, edge);
    return write_instant(trace, event, name, MSTX_PID, DEVICES_OF_PROCESS);
}

static int write_launch(const struct trace *trace, const struct event *event)
{
    char name[32];

    snprintf(name, sizeof(name), "kernel_%" PRIu64, event->process->launches);
    return write_instant(trace, event, name, event->process->pid, HOST_AND_DEVICES);
}

static int on_process_event(const struct trace *trace, const struct event *event)
{
    uint32_t pid = event->process->pid;

    switch (event->record->kind) {
    case RECORD_ALLOC:
    case RECORD_FREE:
        return event->block ? on_block_event(trace, event) : 0;
    case RECORD_ALLOC_FAILED:
        return write_instant(trace, event, "alloc_failed", pid, DEVICES_OF_PROCESS);
    case RECORD_FREE_FAILED:
        return write_instant(trace, event, "free_failed", pid, DEVICES_OF_PROCESS);
    case RECORD_MARK:
        return write_instant(trace, event, "mstx_mark", MSTX_PID, DEVICES_OF_PROCESS);
    case RECORD_RANGE_START:
        return write_range_edge(trace, event, "start");
    case RECORD_RANGE_END:
        return write_range_edge(trace, event, "end");
    case RECORD_LAUNCH:
        return write_launch(trace, event);
    case RECORD_RUNTIME_INIT:
        return write_instant(trace, event, "acl_init", pid, DEVICES_OF_PROCESS);
    case RECORD_RUNTIME_FINALIZE:
        return write_instant(trace, event, "acl_finalize", pid, DEVICES_OF_PROCESS);
    case RECORD_PROCESS_END:
        return write_instant(trace, event, "process_exit", pid, HOST_AND_DEVICES);
    default:
        return 0;
    }
}

static int on_event(void *context, const struct event *event)
{
    const struct trace *trace = context;
    const struct record *record = event->record;

    if (!summary_shows(trace->summary, event))
        return 0;
    if (record->kind == RECORD_GAP)
        return write_instant(trace, event, "probe_gap", record->gap.pid, HOST_AND_DEVICES);
    if (record->kind == RECORD_LOSS)
        return write_instant(trace, event, "events_lost",
                             event->process ? event->process->pid : MSTX_PID, HOST_AND_DEVICES);
    return on_process_event(trace, event);
}

static int on_step_end(void *context, const struct process *process, const struct step *step,
                       uint64_t time)
{
    const struct trace *trace = context;
    char name[24];

    snprintf(name, sizeof(name), "step %u", step->number);
    array_for_each (file, &trace->files) {
        if (!is_audience(trace, file, process, DEVICES_OF_PROCESS))
            continue;
        begin_event(file, 'X', name, MSTX_PID, step->tid);
        write_span(file->out, step->start, time);
        putc('}', file->out);
    }
    return 0;
}

static int on_block_left(void *trace, const struct block *block, uint64_t address, uint64_t time)
{
    return write_bar(trace, block, address, time, true);
}

static void write_process_metadata(struct trace_file *file, uint32_t pid, const char *name,
                                   size_t sort_index)
{
    if (name && *name) {
        begin_event(file, 'M', "process_name", pid, 0);
        write_text_argument(file->out, "name", name);
        putc('}', file->out);
    }
    begin_event(file, 'M', "process_sort_index", pid, 0);
    fprintf(file->out, ",\"args\":{\"sort_index\":%zu}}", sort_index);
}

static void end_file(const struct trace *trace, struct trace_file *file)
{
    size_t sort_index = 0;

    array_for_each (process, &trace->summary->processes)
        if ((*process)->books.count && is_audience(trace, file, *process, HOST_AND_DEVICES))
            write_process_metadata(file, (*process)->pid, (*process)->command, sort_index++);
    write_process_metadata(file, MSTX_PID, "mstx", sort_index);
    write_process_metadata(file, LEAK_PID, "leak", sort_index + 1);
    fputs("\n]\n", file->out);
}

static int begin_file(struct trace *trace, const char *stem, int32_t device)
{
    struct trace_file file = {.out = export_open(trace->job, stem), .device = device};

    if (!file.out)
        return -1;
    putc('[', file.out);
    return array_push(&trace->files, file);
}

static int begin_files(struct trace *trace)
{
    bool used[MAX_DEVICES] = {0};

    array_for_each (book, &trace->summary->books)
        if ((*book)->device >= 0)
            used[(*book)->device] = true;
    if (begin_file(trace, trace->job->format->main_stem, DEVICE_HOST))
        return -1;
    for (int32_t device = 0; device < MAX_DEVICES; device++) {
        char stem[24];

        snprintf(stem, sizeof(stem), "npu%d_trace", device);
        if (used[device] && begin_file(trace, stem, device))
            return -1;
    }
    return 0;
}

int trace_write(struct export_job *job)
{
    struct trace trace = {.job = job, .summary = job->request->summary};
    struct observer observer = {on_event, on_step_end, on_block_left, &trace};
    int result =
        begin_files(&trace) ?: summary_replay(trace.summary, &observer, job->request->progress);

    array_for_each (file, &trace.files) {
        if (!result)
            end_file(&trace, file);
        lanes_free(&file->lanes);
    }
    array_free(&trace.files);
    return result;
}
