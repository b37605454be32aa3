/* The conditions that decide the exit status. */
#pragma once

#include "analysis/diagnosis_options.h"

/* Worst last. */
enum gate_result {
    GATE_PASSED,
    GATE_UNJUDGED,
    GATE_TRIPPED,
};

struct gate {
    enum gate_kind kind;
    const struct peak_limit *limit; /* of GATE_MAX_PEAK */
    enum gate_result result;
    char why[512]; /* a phrase */
};

const char *gate_name(enum gate_kind kind);
const char *gate_result_name(enum gate_result result);
/* The findings must be complete. */
int gates_judge(struct summary *summary);
