/* A job that forks, execs, exits and calls at random, and a log of the records that it leaves. */
#pragma once

#include "sample_capture.h"

#define MAX_JOB_RECORDS 2400
#define MAX_JOB_PROCESSES 16
#define JOB_BOOKS 4
#define FAILING_TID 999 /* every free of this thread fails, a few records later */
#define ANY_DEVICE INT32_MAX

struct job_book {
    enum layer layer;
    int32_t device;
};

struct job_log {
    struct record items[MAX_JOB_RECORDS]; /* without definitions */
    size_t count;
    uint64_t lost_pool_calls[MAX_JOB_PROCESSES + 1]; /* by process id */
};

extern const struct job_book job_books[JOB_BOOKS];

void job_run(struct job_log *log, struct sample *sample, uint64_t *seed, bool loses_events);
/* The ids that they have in the log. A later segment numbers them afresh. */
uint32_t job_process_id(const struct process *process);
uint32_t job_stack_id(const struct summary *summary, const struct site *site);
