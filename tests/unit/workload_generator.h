/* Seeded jobs whose sites have known causes, written as captures. */
#pragma once

#include "sample_capture.h"

#define MAX_GENERATED_SITES 32

enum cause {
    CAUSE_STEADY_LEAK,
    CAUSE_TENTH_STEP_LEAK,
    CAUSE_VARYING_LEAK,
    CAUSE_RANDOM_LEAK,
    CAUSE_LATE_LEAK,
    CAUSE_GROWING_BUFFER,
    CAUSE_ACTIVATIONS,
    CAUSE_CARRIED_OVER,
    CAUSE_EVALUATION,
    CAUSE_WEIGHTS,
    CAUSE_WARM_UP,
    CAUSE_QUEUE,
    CAUSE_BACKLOG,
    CAUSE_EVICTING_CACHE,
    CAUSE_MEMO_TABLE,
    CAUSE_MADE_ONCE,
    CAUSE_LEVELLING_POOL,
    CAUSE_WORKSPACE,
    CAUSE_PERIODIC_GARBAGE,
    CAUSE_IRREGULAR_GARBAGE,
    CAUSE_COUNT
};

struct cause_row {
    const char *name;
    enum verdict verdict;
    unsigned odds; /* of being drawn for a site */
};

extern const struct cause_row causes[CAUSE_COUNT];

struct workload_wishes {
    bool no_leaks;
    bool loses_frees;      /* in a few bursts, each with its loss record */
    uint64_t sample_bytes; /* as --sample-stacks. The job is the same with any */
};

struct workload {
    bool has_steps, attached_late;
    size_t site_count;
    enum cause cause_by_stack[MAX_GENERATED_SITES + 1];
    uint64_t leaked_by_stack[MAX_GENERATED_SITES + 1]; /* in bytes, while it was traced */
};

/* The sample must hold only its start record. */
struct workload workload_generate(struct sample *sample, uint64_t seed,
                                  struct workload_wishes wishes);
