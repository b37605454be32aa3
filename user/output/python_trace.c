/* The vendor's python_trace CSV: a file for each thread, and a row for each call. */
#include "base/text.h"
#include "output/export_job.h"
#include "output/python_spans.h"

#include <inttypes.h>

#define HEADER "FuncInfo,StartTime(ns),EndTime(ns),Thread Id,Process Id"
#define ROW_END "\r\n"
/* A job can have more threads than we may open files, so each replay serves this many. */
#define FILES_PER_REPLAY 256

struct thread_file {
    size_t number; /* from 1, in the order of the threads' first rows */
    FILE *out;
};

struct python_trace {
    struct export_job *job;
    struct map files; /* by tid */
    size_t files_done;
};

/* The vendor never quotes it, so neither do we unless a reader would go wrong. */
static void write_name(FILE *out, const struct python_span *span)
{
    char name[2 * PATH_MAX];

    python_span_name(span, name, sizeof(name));
    if (strpbrk(name, ",\"") || strchr(" =+-@", name[0]))
        text_write_csv(out, name);
    else
        text_write_csv_part(out, name);
}

static void write_row(FILE *out, const struct python_span *span, uint64_t wall_ns)
{
    write_name(out, span);
    fprintf(out, ",%" PRIu64 ",", wall_ns + span->start);
    if (span->unfinished)
        fputs("N/A", out);
    else
        fprintf(out, "%" PRIu64, wall_ns + span->end);
    fprintf(out, ",%u,%u" ROW_END, span->tid, span->process->pid);
}

static FILE *begin_file(struct export_job *job, uint32_t tid)
{
    char stem[32];

    snprintf(stem, sizeof(stem), "python_trace_%u", tid);
    FILE *out = export_open(job, stem);
    if (out)
        fputs(HEADER ROW_END, out);
    return out;
}

static int on_span(void *context, const struct python_span *span)
{
    struct python_trace *trace = context;
    struct thread_file *file = map_ensure(&trace->files, span->tid);

    if (!file)
        return -1;
    file->number = file->number ?: trace->files.count;
    if (file->number <= trace->files_done || file->number > trace->files_done + FILES_PER_REPLAY)
        return 0;
    file->out = file->out ?: begin_file(trace->job, span->tid);
    if (!file->out)
        return -1;
    write_row(file->out, span, trace->job->request->summary->start.wall_ns);
    return export_check(trace->job, file->out);
}

static int on_event(void *spans, const struct event *event)
{
    return python_spans_push(spans, event);
}

static int write_next_files(struct python_trace *trace)
{
    const struct export_request *request = trace->job->request;
    struct python_spans spans;
    struct observer observer = {.event = on_event, .context = &spans};

    python_spans_init(&spans, request->summary, on_span, trace);
    int result = summary_replay(request->summary, &observer, request->progress)
                     ?: python_spans_finish(&spans);
    python_spans_free(&spans);
    trace->files_done += FILES_PER_REPLAY;
    return result ?: export_publish(trace->job);
}

int python_trace_write(struct export_job *job)
{
    struct python_trace trace = {job, MAP_OF(struct thread_file)};
    int result;

    do
        result = write_next_files(&trace);
    while (!result && trace.files_done < trace.files.count);
    map_clear(&trace.files);
    return result;
}
