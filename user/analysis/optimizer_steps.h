/* Steps from the ranges that PyTorch's optimizers open: one for each iteration of training. */
#pragma once

#include "base/map.h"
#include "capture/record.h"
#include "ledger/step_plan.h"

struct moment {
    uint64_t position, time;
};

struct optimizer_call {
    uint64_t label, key;      /* hashes: of the label, and of that with the stack */
    struct moment start, end; /* the end is zeroes if it was not seen */
    uint32_t tid;
    uint32_t lead;   /* the stack of the thread's first allocation since its last call */
    bool after_work; /* in that time the thread allocated, or opened another range */
    bool nested;
};

/* The evidence of one process. */
struct optimizer_evidence {
    struct spool calls;
    uint64_t first_key;
    struct map threads;
    /* The loop began where the earliest of the sites and ranges that come round again first was. */
    struct map first_seen;
    struct moment process_start, loop_start;
    bool came_round;
};

void optimizer_evidence_init(struct optimizer_evidence *evidence, struct spool_store *store,
                             struct moment process_start);
void optimizer_evidence_free(struct optimizer_evidence *evidence);
int optimizer_evidence_push(struct optimizer_evidence *evidence, const struct record *record,
                            uint64_t position);

/* Adds cuts to the plan, whose has_torch_ends must be set. There must be at least one call. */
int optimizer_plan(const struct optimizer_evidence *evidence, struct step_plan *plan);
