/* Names frames on another thread, since opening a large library's symbols takes seconds. */
#pragma once

#include "base/worker.h"
#include "record/journal.h"

struct namer {
    struct worker worker;
    struct map symbolizers; /* struct symbolizer *, by the module's address; the worker's own */
};

int namer_start(struct namer *namer);
void namer_free(struct namer *namer);
int namer_request(struct namer *namer, const struct module *module,
                  const struct frame_record *frame, bool is_return_address);
/* Writes the names that are ready. */
int namer_write(struct namer *namer, struct journal *journal);
/* Waits for the rest, and writes them. */
int namer_finish(struct namer *namer, struct journal *journal);
