/* A site's stack at a terminal: Python and native frames as one. */
#pragma once

#include "analysis/summary.h"
#include "output/screen.h"

struct headline {
    char text[384];
};

/* The line that names a site, such as `train.py:88 in step  via aten::linear`. */
struct headline headline_of(struct screen *screen, const struct summary *summary,
                            const struct site *site);
/* The headline, and under it a few frames or all of them. */
void write_site_stack(struct screen *screen, const struct summary *summary, const struct site *site,
                      bool in_full);
