/* Keeps probes on what traced processes map, and writes down when they were not there. */
#pragma once

#include "record/attacher.h"
#include "record/journal.h"
#include "target/tracker.h"

struct coverage {
    struct attacher *attacher;
    struct journal *journal;
    struct tracker *tracker;
    struct programs *programs;

    struct map groups;                 /* what is known of each, by attachment_key */
    ARRAY(struct attachment) finished; /* not yet written; the latest first */
    ARRAY(struct attachment) retries;  /* `live_at` is when to try again */
    size_t unfinished_early;           /* attachments asked for before the recording began */
    uint64_t custom_probes_mapped;     /* a bit for each */
};

/* Its first four members are the caller's to set. */
void coverage_init(struct coverage *coverage);
void coverage_free(struct coverage *coverage);

/* The process has had this mapped since `time`, which is 0 for before the recording. */
int coverage_require(struct coverage *coverage, struct live_process *process,
                     const struct mapping *mapping, uint64_t time);
/* The same for one group of its probes. */
int coverage_require_group(struct coverage *coverage, const struct live_process *process,
                           const struct mapping *mapping, enum probe_group group, uint64_t detail,
                           uint64_t time);
/* Before the recording: some process may map this later, such as `pid` if that is not 0. */
int coverage_foresee(struct coverage *coverage, struct module *module, pid_t pid);
/* Takes the attacher's outcomes. */
int coverage_collect(struct coverage *coverage);
/* Writes the gaps that ended by `time`, and what could not be probed. */
int coverage_write_until(struct coverage *coverage, uint64_t time);
/* Fails with the first problem, unless a library that a process maps has probes. */
int coverage_check_any_library(const struct coverage *coverage);
/* Whether every function of the module that should have a probe has one. */
bool coverage_is_whole(const struct coverage *coverage, const struct module *module);
/* Probes belong to a file's old contents. Left on new ones, they would corrupt its code. */
int coverage_drop_overwritten(struct coverage *coverage);
/* Whether something about the module has yet to be written. */
bool coverage_has_news_of(const struct coverage *coverage, const struct module *module);
/* Removes the probes of a module that no traced process maps, until one does again. */
int coverage_withdraw(struct coverage *coverage, const struct module *module);
/* Once they are gone, and before the module is freed. */
int coverage_forget(struct coverage *coverage, const struct module *module);
/* Writes what was asked for and never turned up. */
int coverage_finish(struct coverage *coverage);
