/* What the user chose for a view. */
#pragma once

#include "analysis/api_stats.h"
#include "analysis/holder_options.h"
#include "analysis/intervals.h"

struct stack_choice {
    const char *site; /* the start of an id, or NULL */
    uint64_t block;   /* or 0 */
    bool block_is_address;
};

struct view_options {
    unsigned top; /* how many sites or rows are shown as text; 0 leaves it to the view */
    bool full_stacks;
    struct holder_options holders;
    struct marker_choice markers;
    struct stack_choice stack;
    enum api_grouping api_grouping;
};

void view_options_free(struct view_options *options);
