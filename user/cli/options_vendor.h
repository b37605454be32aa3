/* What msLeaks's own options asked for. */
#pragma once

#include <stdbool.h>

struct vendor_choices {
    bool compare; /* it stands for the command */
    bool events_given, levels_given;
    unsigned rows_by_events, rows_by_levels; /* enum dump_rows */
    unsigned analyses;                       /* a bit for each row of `views` */
};

/* Gives enum dump_rows. */
unsigned vendor_rows_left_out(const struct vendor_choices *choices);
