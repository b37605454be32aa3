/*
 * Reads a capture again with no filter but --to. Who holds a device depends on every layer and
 * process, whichever of them the report is about.
 */
#pragma once

#include "analysis/summary.h"

struct replay {
    /* Its `step_ended` is not called for a step whose range was left open, or that --to cut. */
    struct observer observer;
    /* Optional. Just before the ledger takes a record, and with NULL after the last one. */
    int (*before)(void *context, const struct ledger *ledger, const struct record *record);
};

/* The books, sites and blocks that it shows are its own, and last only as long as it does. */
int replay_run(const struct summary *summary, const struct replay *replay);

/* The summary's book or site that a replay's stands for. */
const struct book *replay_original_book(const struct summary *summary, const struct book *book);
const struct site *replay_original_site(const struct summary *summary, const struct site *site);
/* Whether the summary's filter chose it. */
bool replay_shows_book(const struct summary *summary, const struct book *book);
bool replay_shows_block(const struct summary *summary, const struct block *block);
/* The end of the capture, or --to if that is earlier. */
uint64_t replay_end_time(const struct summary *summary);

/* The step that a block was allocated in, or that is open. 0 outside any, and for windows. */
uint32_t block_step(const struct block *block);
uint32_t open_step_of(const struct process *process);
