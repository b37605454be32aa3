/*
 * Names the owner of each block during a replay. What a backward pass or an optimizer's step
 * allocates is told by whether it outlives that pass, so the answer can come later than the block.
 */
#pragma once

#include "analysis/summary.h"

#define OWNER_OTHER "other"

struct owner_tracker {
    const struct summary *summary;
    struct map purposes; /* by stack */
    struct map passes;   /* by process */
    struct map given;    /* the names that came with their records, by block id */
};

/* Gets the owner of a block that was asked about. The name lasts as long as the summary. */
struct owner_receiver {
    int (*receive)(void *context, size_t key, const char *owner, uint64_t bytes);
    void *context;
    size_t key;
};

void owners_init(struct owner_tracker *tracker, const struct summary *summary);
void owners_free(struct owner_tracker *tracker);

/* It must see every event of the replay. */
int owners_follow(struct owner_tracker *tracker, const struct event *event);
int owners_step_ended(struct owner_tracker *tracker, const struct process *process);
/* At most once for a block. The receiver is called once, now or by owners_finish() at the latest.
 */
int owners_ask(struct owner_tracker *tracker, const struct block *block,
               struct owner_receiver receiver);
int owners_finish(struct owner_tracker *tracker);
