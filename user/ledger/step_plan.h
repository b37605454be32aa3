/* Where one process's steps lie. A survey of the capture makes it, and the ledger follows it. */
#pragma once

#include "base/spool.h"

#define STEP_MESSAGE "step start"

/* In rising order of trust. These and the methods are stored: never renumber them. */
enum step_source {
    STEPS_NONE, /* time windows stand in */
    STEPS_INFERRED,
    STEPS_CUSTOM,
    STEPS_OPTIMIZER,
    STEPS_MSTX,
};

enum step_method {
    STEP_BY_MSTX_RANGE, /* with STEP_MESSAGE */
    STEP_BY_MESSAGE,    /* any range or mark with `message` */
    STEP_BY_CALL,       /* RECORD_STEP_CALL */
    STEP_BY_CUTS,
    STEP_BY_SITE,
    STEP_BY_TIME,
};

/* Ends the open step just before the record at `position`, and may start the next. */
struct cut {
    uint64_t position, time;
    uint32_t tid;
    bool starts_step;
};

/* The site that starts each turn of a loop. */
struct loop_anchor {
    uint32_t tid, stack;
    bool each_allocation; /* otherwise a run of them with nothing in between counts once */
    /* The last turn ends this many of the thread's frees after the loop's last allocation. */
    uint64_t trailing_frees, last_position;
};

struct step_plan {
    enum step_source source;
    enum step_method method;
    uint64_t count;         /* of steps or windows */
    bool has_torch_ends;    /* the ends of record_function ranges were recorded */
    bool resumes;           /* the steps of an earlier segment go on */
    uint32_t earlier_count; /* of those; `count` includes them */
    const char *message;
    struct spool cuts;
    struct loop_anchor anchor;
    uint64_t period_ns;
};

struct step_plans {
    ARRAY(struct step_plan) by_process;
    struct spool_store cut_store;
};

const char *step_source_name(enum step_source source);
/* Adds an empty plan. From then on `plans` must not move. */
int step_plans_add(struct step_plans *plans);
int step_plan_add_cut(struct step_plan *plan, struct cut cut);
void step_plans_free(struct step_plans *plans);
