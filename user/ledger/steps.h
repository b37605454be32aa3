/* Follows a plan through the records of one process, and knows which step is open. */
#pragma once

#include "capture/record.h"
#include "ledger/step_choice.h"
#include "ledger/step_plan.h"

/* Past this, several steps share a row, so that a tight loop cannot fill the memory. */
#define MAX_STEP_ROWS 10000

/* A step, or a time window that stands in for one. */
struct step {
    uint32_t number; /* 0 for the time outside any step */
    uint32_t group;  /* the same for steps that share a row; 0 if they get none */
    uint32_t tid;
    bool chosen;
    bool is_partial; /* it began before the capture's first event, so it gets no row */
    uint64_t start;
};

struct step_listener {
    int (*ended)(void *context, const struct step *step, uint64_t time);
    void *context;
};

struct steps {
    const struct step_plan *plan;
    const struct step_choice *choice;
    struct step_listener listener;
    struct step open;
    uint32_t latest;  /* to have started */
    uint32_t dropped; /* how many had started before a rolled capture's first event */
    uint32_t per_row;
    uint32_t pid;
    uint64_t origin;       /* when the process appeared */
    uint64_t chosen_until; /* the end of the latest chosen step */
    struct cut next_cut;
    bool has_next_cut;
    bool out_of_range; /* of --from and --to: nothing is chosen */
    bool in_anchor_run;
    uint64_t trailing_frees;
    struct spool_cursor later_cuts;
};

/* Without a plan it follows mstx ranges, and steps get no rows. */
void steps_init(struct steps *steps, const struct record *new_process, const struct step_plan *plan,
                const struct step_choice *choice, struct step_listener listener);

/* Starts or ends a step if the plan does so at this record. Ranges and marks are the caller's. */
int steps_advance(struct steps *steps, const struct record *record, uint64_t position);
/* Each first ends the open step, if there is one. */
int steps_start(struct steps *steps, uint32_t tid, uint64_t time);
int steps_end(struct steps *steps, uint64_t time);
int steps_finish(struct steps *steps, uint64_t time);
/* Goes on from where an earlier segment ended. */
void steps_resume(struct steps *steps, uint32_t latest, bool is_open, uint32_t tid, uint64_t start);
void steps_mark_as_partial(struct steps *steps);
/* Starts or stops the choosing of steps, for --from and --to. */
void steps_set_in_range(struct steps *steps, bool in_range);
/* Ends the open step at --to, without following the rest of the plan. */
int steps_stop(struct steps *steps, uint64_t time);

/* Whether a range's start or a mark starts a step. `message` is that of STEP_BY_MESSAGE, or NULL.
 */
bool mark_starts_step(const struct record *record, const char *message);
/* How many periods have begun by `time`. */
uint32_t periods_begun(uint64_t origin, uint64_t period_ns, uint64_t time);

/* The last step of the plan has ended. */
bool steps_are_over(const struct steps *steps);
bool steps_are_windows(const struct steps *steps);
/* 0 if there are only windows. */
uint32_t steps_count(const struct steps *steps);
/* Whether any moment from `time` until now is chosen. */
bool steps_chosen_since(const struct steps *steps, uint64_t time);
