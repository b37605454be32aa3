/* Where the time of --api's calls went. A call belongs to the step in which it ended. */
#pragma once

#include "analysis/summary.h"

/* Rows are always by function too. */
enum api_grouping {
    API_BY_NAME,
    API_BY_PROCESS,
    API_BY_THREAD,
    API_BY_STEP, /* over all processes */
};

/* Quantiles come from a histogram, and are within this many percent of a call that took place. */
#define API_QUANTILE_ERROR_PERCENT 2

struct api_row {
    const char *name; /* the summary's dictionary owns it */
    enum api_category category;
    const struct process *process; /* the summary's; NULL unless grouped by process or thread */
    uint32_t tid;                  /* 0 unless grouped by thread */
    uint32_t step, last_step;      /* 0 outside steps. In a long run, several share a row */

    uint64_t calls; /* the sum of the next three */
    uint64_t timed, never_returned, untimed;
    /* The rest are of the timed calls, and mean nothing without any. */
    uint64_t errors;            /* unknown in API_OTHER, whose results need not be statuses */
    uint64_t total_ns, self_ns; /* self time leaves out the timed calls inside */
    uint64_t mean_ns, p50_ns, p99_ns, max_ns;
};

/* Copies in one direction, or sets. Each counts once, whatever calls it passed through. */
struct api_transfer {
    uint64_t calls, bytes; /* failed calls are left out */
};

enum api_verdict {
    API_TOO_LITTLE, /* no call was timed, or none that could wait */
    API_WAITS,      /* for the device, so the host is not what holds the job back */
    API_WORKS,      /* host-bound, in the runtime's calls */
    API_ELSEWHERE,  /* it hardly waits, and most of its time goes outside the timed calls */
};

/* The time of one process, from its first timed call to its last. */
struct api_balance {
    enum api_verdict verdict;
    const struct process *process;
    uint64_t span_ns;
    bool in_steps;                           /* calls outside steps are left out */
    uint64_t waiting_ns, working_ns;         /* each of the thread that had most */
    const char *waiting_call, *working_call; /* that took most of each, or NULL */
    uint64_t working_calls;                  /* how many that thread made */
};

struct api_stats {
    ARRAY(struct api_row) rows; /* by process, thread or step, and then most total time first */
    uint64_t calls, never_returned, untimed;
    struct api_transfer copies[COPY_DIRECTION_COUNT], sets;
    struct api_balance balance; /* of the process that waits least */
    /* What the probes add to a call, and the part that falls inside its time. 0 if unknown. */
    uint64_t cost_ns, cost_inside_ns;
};

/* Whether the capture was recorded with --api. */
bool api_was_recorded(const struct summary *summary);
/* Follows the summary's filter. Without --api it gives no rows, and reads nothing. */
int api_stats_build(const struct summary *summary, enum api_grouping grouping,
                    struct api_stats *stats);
void api_stats_free(struct api_stats *stats);

/* Lower-case words, such as "copy" and "host to device". An unknown direction is NULL. */
const char *api_category_name(enum api_category category);
const char *copy_direction_name(enum copy_direction direction);
