#include "output/trace_files.h"

#include "base/text.h"

#include <inttypes.h>

/* Linux gives none so high. */
#define FIRST_MADE_UP_PID 5000000

uint32_t trace_pid(const struct trace *trace, const struct process *process, enum trace_track track)
{
    if (process->host)
        return FIRST_MADE_UP_PID + process->id * TRACKS_OF_A_PROCESS + track;
    if (track == TRACK_OF_PROCESS)
        return process->pid;
    return track == TRACK_OF_MSTX ? MSTX_PID : trace->python_pid;
}

struct trace_file *trace_file_of(const struct trace *trace, int32_t device)
{
    array_for_each (file, &trace->files)
        if (file->device == device)
            return file;
    return trace->files.items;
}

bool trace_is_audience(const struct trace *trace, const struct trace_file *file,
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

void trace_begin_event(struct trace_file *file, char phase, const char *name, uint32_t pid,
                       uint32_t tid)
{
    fprintf(file->out, "%s\n{\"ph\":\"%c\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u",
            file->has_events ? "," : "", phase, name, pid, tid);
    file->has_events = true;
}

void trace_begin_named_event(struct trace_file *file, char phase, const char *name, uint32_t pid,
                             uint32_t tid)
{
    fprintf(file->out, "%s\n{\"ph\":\"%c\",\"name\":", file->has_events ? "," : "", phase);
    text_write_json(file->out, name);
    fprintf(file->out, ",\"pid\":%u,\"tid\":%u", pid, tid);
    file->has_events = true;
}

void trace_write_time(FILE *out, uint64_t time)
{
    fprintf(out, ",\"ts\":%" PRIu64 ".%03u", time / NS_PER_US, (unsigned)(time % NS_PER_US));
}

/* In whole microseconds: rounding in a viewer could make slices that end together overlap. */
void trace_write_span(FILE *out, uint64_t start, uint64_t end)
{
    fprintf(out, ",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64, start / NS_PER_US,
            end / NS_PER_US - start / NS_PER_US);
}

void trace_write_text_argument(FILE *out, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    fprintf(out, ",\"args\":{\"%s\":", key);
    text_write_json(out, text);
    putc('}', out);
}

static void write_process_metadata(struct trace_file *file, uint32_t pid, const char *name,
                                   size_t sort_index)
{
    if (name && *name) {
        trace_begin_event(file, 'M', "process_name", pid, 0);
        trace_write_text_argument(file->out, "name", name);
        putc('}', file->out);
    }
    trace_begin_event(file, 'M', "process_sort_index", pid, 0);
    fprintf(file->out, ",\"args\":{\"sort_index\":%zu}}", sort_index);
}

static void name_process(const struct trace *trace, struct trace_file *file,
                         const struct process *process, size_t *sort_index)
{
    const char *names[] = {process->command ?: "", "mstx", "python"};
    bool has_python = file->device == DEVICE_HOST && trace->summary->start.python_sample_ns;
    char name[512];

    if (!process->host) {
        write_process_metadata(file, process->pid, process->command, (*sort_index)++);
        return;
    }
    for (enum trace_track track = 0; track <= (has_python ? TRACK_OF_PYTHON : TRACK_OF_MSTX);
         track++) {
        snprintf(name, sizeof(name), "%s %s", label_pid(process).text, names[track]);
        write_process_metadata(file, trace_pid(trace, process, track), name, (*sort_index)++);
    }
}

void trace_end_file(const struct trace *trace, struct trace_file *file)
{
    size_t sort_index = 0;

    array_for_each (process, &trace->summary->processes)
        if ((*process)->books.count && trace_is_audience(trace, file, *process, HOST_AND_DEVICES))
            name_process(trace, file, *process, &sort_index);
    write_process_metadata(file, MSTX_PID, "mstx", sort_index);
    write_process_metadata(file, trace->leak_pid, "leak", sort_index + 1);
    if (file->device == DEVICE_HOST && trace->summary->start.python_sample_ns)
        write_process_metadata(file, trace->python_pid, "python", sort_index + 2);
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

/* In a container, the job itself can be pid 1. */
static uint32_t unused_pid_after(const struct summary *summary, uint32_t pid)
{
    array_for_each (process, &summary->processes)
        if ((*process)->pid == pid + 1)
            return unused_pid_after(summary, pid + 1);
    return pid + 1;
}

int trace_begin_files(struct trace *trace)
{
    bool used[MAX_DEVICES] = {0};

    trace->leak_pid = unused_pid_after(trace->summary, MSTX_PID);
    trace->python_pid = unused_pid_after(trace->summary, trace->leak_pid);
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
