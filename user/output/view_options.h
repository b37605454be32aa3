/* What the user chose for a view. */
#pragma once

#include "analysis/holder_options.h"

struct view_options {
    unsigned top; /* how many sites or rows are shown as text; 0 leaves it to the view */
    bool full_stacks;
    struct holder_options holders;
};

void view_options_free(struct view_options *options);
