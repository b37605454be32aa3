/* The report for a person at a terminal. */
#pragma once

#include "analysis/summary.h"

#include <stdio.h>

struct terminal_options {
    bool colour;
    unsigned width;     /* in columns; 0 means 100 */
    unsigned top_sites; /* 0 means 5 */
    bool full_stacks;
    bool by_step; /* needs a summary that compares sites */
};

/* Fails only when memory runs out: the caller checks the stream. */
int terminal_report(FILE *out, const struct summary *summary,
                    const struct terminal_options *options);
