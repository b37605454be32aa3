/* What site_trace.c shares with the code that carries traces from segment to segment. */
#pragma once

#include "analysis/site_trace.h"

/* A run that goes on is traced by both clocks, since its later steps decide which one judges it. */
enum tracer_clock {
    CLOCK_OF_PROCESS = 0,
    CLOCK_OPEN_STEPS,
    CLOCK_OPEN_TIME,
};

struct tracer {
    const struct summary *summary;
    enum tracer_clock clock;
    bool has_times, traces_books;
    struct timeline *timelines; /* by process */
    struct map traces;          /* pointers, by the address of a site or book */
    struct site_trace *latest_carried;
};

struct timeline *tracer_timeline(struct tracer *tracer, const struct process *process);
/* Adds one that is new, and brings it up to the timeline's latest sample. */
struct site_trace *tracer_trace(struct tracer *tracer, const void *subject,
                                const struct timeline *timeline);

void trace_take_level(struct site_trace *trace, const struct site *site);

static inline bool tracer_follows(const struct tracer *tracer, const struct process *process)
{
    return tracer->clock != CLOCK_OPEN_STEPS || !steps_are_windows(&process->steps);
}

/* site_trace_carry.c */
int tracer_take_carried(void *state, const struct ledger *ledger, const struct record *record);
/* Pushes the timeline and the histories of a running process. */
int tracer_carry_process(struct tracer *tracer, const struct process *process,
                         const struct sink *sink);
