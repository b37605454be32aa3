/* What the ledger's own files share. */
#pragma once

#include "ledger/ledger.h"

struct ledger {
    struct ledger_options options;
    struct device_set recorded_devices;
    ARRAY(struct process *) processes;
    ARRAY(bool) python_lost;     /* by stack */
    struct ledger_totals totals; /* without the live bytes, which the books have */
    uint64_t position, time;     /* of the record being pushed */
    uint64_t block_count;
    struct positions failed_frees; /* sorted only by ledger_finish() */
    size_t next_skipped_free;
};

int ledger_announce(const struct ledger *ledger, const struct event *event);
/* For the calls that a process makes, as opposed to what the recorder says about it. */
int ledger_announce_call(struct ledger *ledger, const struct event *event, bool chosen);

/* memory_calls.c */
int ledger_on_allocation(struct ledger *ledger, struct process *process,
                         const struct record *record);
int ledger_on_failed_allocation(struct ledger *ledger, struct process *process,
                                const struct record *record);
int ledger_on_free(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_failed_free(struct ledger *ledger, struct process *process,
                          const struct record *record);
int ledger_book_strays(struct ledger *ledger, struct process *process, enum layer layer);

/* marks.c */
int ledger_on_mark(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_range_end(struct ledger *ledger, struct process *process,
                        const struct record *record);
