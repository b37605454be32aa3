/* The clock by which one process's sites are sampled: its steps, or ticks of time. */
#pragma once

#include "capture/carried.h"
#include "ledger/filter.h"
#include "ledger/process.h"

/* When a process was at work. The first pass finds it. */
struct activity {
    uint64_t first_allocation, last_work, end; /* work is an allocation or a kernel launch */
    uint64_t allocations, frees;
    uint64_t frees_at_work; /* before the last work */
    uint64_t cut_at;        /* its events before this were dropped; or 0 */
    bool ended;
};

typedef ARRAY(struct activity) activity_list; /* by process */

struct timeline {
    bool started;
    bool by_time;        /* otherwise a sample is taken as each step ends */
    uint64_t samples;    /* so far; in the end, in each of the process's histories */
    uint32_t first_step; /* that of the first sample */
    uint64_t start_ns;   /* by time, sample i is taken at start_ns + (i + 1) * tick_ns */
    uint64_t tick_ns;    /* by steps, their mean length */

    bool has_times; /* otherwise they only put the records in order */
    bool too_short; /* to tell growth from warm-up */
    bool saw_start; /* of the process */
    /* The job went quiet for long after the last sample, or within the last ones. */
    bool quiet_after_loop;
    /* A short run, seen from its start, with no steps but guessed ones: it may all be loading. */
    bool may_be_loading;
    bool brief_loop; /* it was seen from its start, and its inferred steps took an instant */
    uint64_t idle_from;
    uint64_t startup_samples;
    uint64_t closing_from; /* a fall from this sample on is the teardown */
    uint64_t brief_age;    /* in samples: a block that is older has outlived its step */
    uint64_t turn_age;     /* by time it is less, as garbage can be collected within a brief life */

    const struct activity *activity;
    uint64_t end_ns, previous_end_ns, frees;
    uint32_t last_step;
    bool goes_on;      /* in the next segment, so it has no teardown */
    unsigned halvings; /* of the number of ticks, since the segment before */
};

void carry_activity(struct carrier *carrier, struct activity *activity);
int activities_push(activity_list *activities, const struct record *record);
/* `time` is that of the capture's last record. */
void activities_finish(activity_list *activities, uint64_t time);

void timeline_start(struct timeline *timeline, const struct process *process,
                    const struct activity *activity, const struct filter *filter, bool has_times);
/* Just after its start, for a segment that is being cut. It can change the clock to time. */
void timeline_leave_open(struct timeline *timeline, bool by_time);
/* Makes the tick that of an earlier segment, doubled as often as the run's length needs. */
void timeline_resume_ticks(struct timeline *timeline, uint64_t earlier_tick_ns);
void timeline_reach_step(struct timeline *timeline, uint32_t step);
/* Takes the samples that are due before a memory call. */
void timeline_advance(struct timeline *timeline, const struct process *process,
                      const struct record *call);
void timeline_end_step(struct timeline *timeline, const struct step *step, uint64_t time);
void timeline_finish(struct timeline *timeline, const struct process *process);

/* It frees as it allocates. Otherwise silence may only mean that a pool has stopped growing. */
bool shows_its_work(const struct activity *activity);
/* The time that rates are measured over. */
uint64_t timeline_span(const struct timeline *timeline);

/* How many samples, or ends of steps, the block has been live for. */
uint64_t timeline_age(const struct timeline *timeline, const struct block *block, uint64_t now);
/* The sample that follows a time. By steps it is an estimate. */
uint64_t timeline_sample_at(const struct timeline *timeline, uint64_t time);
