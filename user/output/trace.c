/* The vendor's tracks in a Chrome trace. */
#include "base/text.h"
#include "output/trace_api.h"
#include "output/trace_counters.h"
#include "output/trace_spans.h"

#include <inttypes.h>

struct trace_writer {
    struct trace trace;
    struct trace_spans spans;
    struct trace_counters counters;
};

static int write_bar(const struct trace *trace, const struct block *block, uint64_t address,
                     uint64_t end, bool never_freed)
{
    const struct book *book = block->site->book;
    struct trace_file *file = trace_file_of(trace, book->device);
    uint32_t lane;
    char name[48];

    if (lanes_place(&file->lanes, block->time / NS_PER_US, end / NS_PER_US, never_freed, &lane))
        return -1;
    snprintf(name, sizeof(name), "mem %" PRIu64 " leak", address);
    trace_begin_event(file, 'X', name, trace->leak_pid, lane);
    trace_write_span(file->out, block->time, end);
    fprintf(file->out,
            ",\"args\":{\"addr\":%" PRIu64 ",\"size\":%" PRIu64
            ",\"pid\":%u,\"layer\":\"%s\",\"step\":%u,\"reason\":\"%s\"",
            address, block->size, book->process->pid, layer_name(book->layer),
            steps_are_windows(&book->process->steps) ? 0 : block->latest_step,
            never_freed ? "never freed" : "freed late");
    if (book->process->host) {
        fputs(",\"host\":", file->out);
        text_write_json(file->out, book->process->host);
    }
    fputs("}}", file->out);
    return export_check(trace->job, file->out);
}

/* The vendor's rule: allocated in step 2 or later, and live through two starts of a step. */
static bool was_freed_late(const struct event *event)
{
    uint32_t step = event->block->latest_step;

    return step >= 2 && steps_count(&event->process->steps) >= step + 2;
}

static void write_oom_arguments(const struct trace *trace, FILE *out, const struct oom_record *oom)
{
    fprintf(out, ",\"args\":{\"layer\":\"%s\"", layer_name(oom->layer));
    if (oom->size)
        fprintf(out, ",\"%s\":%" PRIu64, oom->size_is_segment ? "segment_size" : "size", oom->size);
    fputs(",\"api\":", out);
    text_write_json(out, dictionary_name(&trace->summary->dictionary, oom->api));
    putc('}', out);
}

static void write_launch_arguments(FILE *out, const struct launch_record *launch)
{
    if (!launch->correlation) {
        trace_write_text_argument(out, "name", launch->name);
        return;
    }
    fputs(",\"args\":{\"name\":", out);
    text_write_json(out, launch->name);
    fprintf(out, ",\"correlation\":%" PRIu64 "}", launch->correlation);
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
        trace_write_text_argument(out, "message", record->mark.message);
        break;
    case RECORD_LAUNCH:
        write_launch_arguments(out, &record->launch);
        break;
    case RECORD_OOM:
        write_oom_arguments(trace, out, &record->oom);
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
    const struct record *record = event->record;

    array_for_each (file, &trace->files) {
        if (event->book ? file != trace_file_of(trace, event->book->device)
                        : !trace_is_audience(trace, file, event->process, audience))
            continue;
        trace_begin_event(file, 'i', name, pid, record->tid);
        trace_write_time(file->out,
                         record->kind == RECORD_OOM ? record->oom.failed_at : record->time);
        fputs(",\"s\":\"p\"", file->out);
        write_instant_arguments(trace, file->out, record);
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
    return write_instant(trace, event, name, trace_pid(trace, event->process, TRACK_OF_MSTX),
                         DEVICES_OF_PROCESS);
}

static int write_launch(const struct trace *trace, const struct event *event)
{
    char name[32];

    snprintf(name, sizeof(name), "kernel_%" PRIu64, event->process->launches);
    return write_instant(trace, event, name, trace_pid(trace, event->process, TRACK_OF_PROCESS),
                         HOST_AND_DEVICES);
}

static int on_process_event(const struct trace *trace, const struct event *event)
{
    uint32_t pid = trace_pid(trace, event->process, TRACK_OF_PROCESS);

    switch (event->record->kind) {
    case RECORD_FREE:
        if (!event->block || !was_freed_late(event))
            return 0;
        return write_bar(trace, event->block, block_address(event->block), event->record->time,
                         false);
    case RECORD_OOM:
        return write_instant(trace, event, "out_of_memory", pid, DEVICES_OF_PROCESS);
    case RECORD_OOM_KILL:
        return write_instant(trace, event, "oom_killed", pid, HOST_AND_DEVICES);
    case RECORD_ALLOC_FAILED:
        return write_instant(trace, event, "alloc_failed", pid, DEVICES_OF_PROCESS);
    case RECORD_FREE_FAILED:
        return write_instant(trace, event, "free_failed", pid, DEVICES_OF_PROCESS);
    case RECORD_MARK:
        return write_instant(trace, event, "mstx_mark",
                             trace_pid(trace, event->process, TRACK_OF_MSTX), DEVICES_OF_PROCESS);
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
    struct trace_writer *writer = context;
    const struct trace *trace = &writer->trace;
    const struct record *record = event->record;

    if (!summary_shows(trace->summary, event))
        return 0;
    if (record->kind == RECORD_GAP)
        return write_instant(trace, event, "probe_gap", record->gap.pid, HOST_AND_DEVICES);
    if (record->kind == RECORD_LOSS)
        return write_instant(trace, event, "events_lost",
                             event->process ? trace_pid(trace, event->process, TRACK_OF_PROCESS)
                                            : MSTX_PID,
                             HOST_AND_DEVICES);
    if (record->kind == RECORD_MARKER)
        return write_instant(trace, event, "marker", MSTX_PID, HOST_AND_DEVICES);
    if (!event->process)
        return 0;
    if (trace_spans_push(&writer->spans, event) || trace_counters_push(&writer->counters, event) ||
        trace_api_push(trace, event))
        return -1;
    return is_torch_range(record) ? 0 : on_process_event(trace, event);
}

static int on_step_end(void *context, const struct process *process, const struct step *step,
                       uint64_t time)
{
    struct trace_writer *writer = context;
    const struct trace *trace = &writer->trace;
    char name[24];

    snprintf(name, sizeof(name), "step %u", step->number);
    array_for_each (file, &trace->files) {
        if (!trace_is_audience(trace, file, process, DEVICES_OF_PROCESS))
            continue;
        trace_begin_event(file, 'X', name, trace_pid(trace, process, TRACK_OF_MSTX), step->tid);
        trace_write_span(file->out, step->start, time);
        putc('}', file->out);
    }
    return trace_spans_end_step(&writer->spans, process, time);
}

static int on_block_left(void *context, const struct block *block, uint64_t address, uint64_t time)
{
    return write_bar(&((struct trace_writer *)context)->trace, block, address, time, true);
}

int trace_write(struct export_job *job)
{
    struct trace_writer writer = {{.job = job, .summary = job->request->summary}};
    struct trace *trace = &writer.trace;
    struct observer observer = {on_event, on_step_end, on_block_left, &writer};

    writer.counters = (struct trace_counters){trace, MAP_OF(uint64_t)};
    trace_spans_init(&writer.spans, trace);
    bool failed = trace_begin_files(trace) ||
                  summary_replay(trace->summary, &observer, job->request->progress) ||
                  trace_spans_finish(&writer.spans);
    array_for_each (file, &trace->files) {
        if (!failed)
            trace_end_file(trace, file);
        lanes_free(&file->lanes);
    }
    array_free(&trace->files);
    map_clear(&writer.counters.reserved);
    trace_spans_free(&writer.spans);
    return failed ? -1 : 0;
}
