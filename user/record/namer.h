/*
 * Names frames on another thread, since opening a large library's symbols takes seconds. It also
 * disassembles their calls, and with --source copies their files.
 */
#pragma once

#include "base/worker.h"
#include "record/sources.h"

struct namer {
    struct worker worker;
    struct map readers; /* by the module's address; the worker's own */
    struct sources_kept sources;
    size_t unwritten;
    uint64_t named_at; /* when a frame last was; 0 while no symbols are open */
    uint64_t lull;     /* after which they are closed */
    atomic_int thread; /* once it has lowered its priority */
    atomic_bool is_awaited;
};

/* `sources` is set up first, by sources_kept_init(). */
int namer_start(struct namer *namer);
void namer_free(struct namer *namer);
/* `viewpoint` is from sources_viewpoint(). */
int namer_request(struct namer *namer, const struct module *module,
                  const struct frame_record *frame, bool is_return_address,
                  const struct viewpoint *viewpoint);
/* For the file of a Python frame that ran at `time`. `path` can be NULL. */
int namer_request_source(struct namer *namer, const struct live_process *process, uint64_t time,
                         const char *path);
/* Closes its symbols. It must not be borrowed, and can be freed at once. */
int namer_forget(struct namer *namer, const struct module *module);
/* Writes the names that are ready, and closes all symbols after a lull. */
int namer_write(struct namer *namer, struct journal *journal);
/* Waits for the rest, and writes them. */
int namer_finish(struct namer *namer, struct journal *journal);
