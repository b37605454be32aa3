/* A comparison, for a person or a script, and in the vendor's CSV. */
#pragma once

#include "compare/launches.h"
#include "compare/match.h"
#include "output/view.h"

struct compared {
    const struct compare_options *options;
    const struct comparison *runs;
    const struct launch_comparison *launches; /* NULL at the level of sites */
};

/* The request's summary is the new run's. */
int compare_view(const struct view_request *request, const struct compared *compared);
void compare_csv_write(FILE *out, const struct compared *compared);
