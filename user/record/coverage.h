/* Keeps probes on what traced processes map, and writes down when they were not there. */
#pragma once

#include "record/attacher.h"
#include "record/journal.h"

struct coverage {
    struct attacher *attacher;
    struct journal *journal;
    struct map modules;                /* what is known of each, by its address */
    ARRAY(struct attachment) finished; /* not yet written; the latest first */
    size_t unfinished_early;           /* attachments asked for before the recording began */
    uint64_t foreign_namespace;        /* the last one that a notice was written about */
};

void coverage_init(struct coverage *coverage, struct attacher *attacher, struct journal *journal);
void coverage_free(struct coverage *coverage);

/* `process` has had the module mapped since `time`. It is NULL for a module that is foreseen.
 * A time of 0 is before the recording. */
int coverage_require(struct coverage *coverage, const struct live_process *process,
                     struct module *module, uint64_t time);
/* Takes the attacher's outcomes. */
int coverage_collect(struct coverage *coverage);
/* Writes the gaps that ended by `time`, and what could not be probed. */
int coverage_write_until(struct coverage *coverage, uint64_t time);
/* Fails with the first problem, unless a library that a process maps has probes. */
int coverage_check_any_library(const struct coverage *coverage);
/* Probes belong to a file's old contents. Left on new ones, they would corrupt its code. */
int coverage_drop_overwritten(struct coverage *coverage);
