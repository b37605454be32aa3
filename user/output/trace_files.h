/* The files of a Chrome trace, one for the host and one for each device, and how events are put. */
#pragma once

#include "output/export_job.h"
#include "output/lanes.h"

/* The vendor puts its own tracks under made-up pids: this one, and the next for leaks. */
#define MSTX_PID 0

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
    /* Sampled calls can overlap a thread's other slices in part, so they get a pid too. */
    uint32_t leak_pid, python_pid;
};

/* Which files get an event that belongs to no book. Without a process, all of them do. */
enum audience {
    DEVICES_OF_PROCESS, /* or the host's, if the process has no device */
    HOST_AND_DEVICES
};

enum trace_track {
    TRACK_OF_PROCESS,
    TRACK_OF_MSTX,
    TRACK_OF_PYTHON,
    TRACKS_OF_A_PROCESS
};

/* Pids and thread ids repeat across hosts, so there each process gets made-up pids of its own. */
uint32_t trace_pid(const struct trace *trace, const struct process *process,
                   enum trace_track track);

int trace_begin_files(struct trace *trace);
void trace_end_file(const struct trace *trace, struct trace_file *file);

/* What is on no NPU goes to the host's file. */
struct trace_file *trace_file_of(const struct trace *trace, int32_t device);
bool trace_is_audience(const struct trace *trace, const struct trace_file *file,
                       const struct process *process, enum audience audience);

/* The name is ours and needs no escaping. The caller closes the object. */
void trace_begin_event(struct trace_file *file, char phase, const char *name, uint32_t pid,
                       uint32_t tid);
/* The same for a name that comes from the job. */
void trace_begin_named_event(struct trace_file *file, char phase, const char *name, uint32_t pid,
                             uint32_t tid);
void trace_write_time(FILE *out, uint64_t time);
void trace_write_span(FILE *out, uint64_t start, uint64_t end);
void trace_write_text_argument(FILE *out, const char *key, const char *text);
