/* Activity records as JSON Lines, which docs/activity.md describes. Check the stream for errors. */
#pragma once

#include "activity/convert.h"

#include <stdio.h>

struct jsonl {
    FILE *out;
    /* As stack_describe(). */
    struct msleaks_stack *(*describe)(const void *source, uint32_t id);
    const void *source;
    struct map defined; /* how much was known of each stack when it was written */
};

void jsonl_begin(struct jsonl *jsonl, const struct msleaks_status *status);
/* Defines the record's stack first, if it is new. */
int jsonl_write_record(struct jsonl *jsonl, const struct msleaks_record *record);
/* Defines again each stack whose frames have got names since. */
int jsonl_refresh_stacks(struct jsonl *jsonl);
void jsonl_end(const struct jsonl *jsonl, const struct msleaks_status *status);
void jsonl_free(struct jsonl *jsonl);

/* All of a capture. It stops early if `out` fails. */
int jsonl_write_capture(FILE *out, const struct summary *summary, struct progress *progress);
