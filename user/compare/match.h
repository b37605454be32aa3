/* Pairs the books and sites of two runs. */
#pragma once

#include "analysis/gates.h"
#include "compare/options.h"
#include "compare/run.h"

/* Here and below, one side can be NULL. */
struct book_pair {
    const struct run_book *base, *new;
    bool is_extra; /* the other run has books of this rank, device and layer, but fewer */
};

struct site_pair {
    const struct run_book *book; /* the new run's, if it has one */
    const struct run_site *base, *new;
    int64_t live_change, peak_change;
};

struct comparison {
    struct run base, new;
    ARRAY(struct book_pair) books;
    ARRAY(struct site_pair) sites; /* the largest changes first */
    enum gate_result gate;
    char gate_why[512];
};

/* Its two runs are the caller's to fill in, and are put in another order. */
int comparison_match(struct comparison *comparison);
void comparison_judge(struct comparison *comparison, const struct growth_limit *limit);
void comparison_free(struct comparison *comparison);
