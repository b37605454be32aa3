/* What the booking pass notes about each site, for its verdict. */
#pragma once

#include "analysis/history.h"
#include "analysis/timeline.h"
#include "analysis/watcher.h"

/* Ages are in the samples of the process's timeline. An old block has outlived its step. */
struct site_trace {
    struct history history;
    /*
     * Live now. An estimated site has its estimated bytes, but only the blocks that were seen,
     * whose count says how much is chance. The unsampled site has all the blocks that were in a
     * draw.
     */
    uint64_t bytes, blocks;
    uint64_t error, most_error; /* the standard error of `bytes`: now, and the most in any sample */
    uint64_t sampled_bytes, sampled_blocks;
    uint64_t crest_bytes; /* the most in any sample */

    uint64_t frees, oldest_freed;
    uint64_t old_blocks_left; /* at the end, or until the teardown */

    /* Of the old blocks that were freed before the teardown. */
    uint64_t old_frees, last_old_free; /* the latter is a sample */
    double total_age, total_life_ns;
    uint64_t longest_age, longest_life_ns;
    uint32_t freeing_stack, freeing_votes; /* the commonest, among the frees that had one */

    /* A drop is a sample with half the blocks of the one before, or fewer, after a build-up. */
    uint64_t drops, dropped_blocks, rises_since_drop;
};

extern const struct watcher site_tracer;

/* Each brings what it gives up to the end of the run. NULL when memory runs out. */
const struct timeline *timeline_of(struct summary *summary, const struct process *process);
const struct site_trace *site_trace_of(struct summary *summary, const struct site *site);
/* Of the book as if it were one site. It is kept only for imported files without stacks. */
const struct site_trace *book_trace_of(struct summary *summary, const struct book *book);
