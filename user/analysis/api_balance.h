/* Weighs the time that processes wait for the device against the time that they work. */
#pragma once

#include "analysis/api_stats.h"

struct api_scales {
    struct map spans;   /* by process, and whether in steps */
    struct map threads; /* by that, the thread, and whether it waits */
    struct map calls;   /* by that and the function */
};

void api_scales_init(struct api_scales *scales);
void api_scales_free(struct api_scales *scales);
/* For a call that returned. */
int api_scales_add(struct api_scales *scales, const struct record *record, const char *name,
                   bool in_step);
/* Of the process that waits least. Without `sees_waits`, it gives no verdict. */
struct api_balance api_scales_read(const struct api_scales *scales, const struct summary *summary,
                                   bool sees_waits);
