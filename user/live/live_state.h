/* What the live books' own files share. */
#pragma once

#include "live/floor.h"
#include "live/live.h"

struct watched_book {
    struct floor floor;
    uint64_t first_interval; /* the first that it saw whole */
    uint64_t peak_bytes;
};

/* A ledger each, since one ledger keeps every process that it has ever seen. */
struct watched_process {
    struct ledger *ledger;
    struct map books; /* struct watched_book, by the book's address */
    struct map sites; /* struct floor, by the site's address; only those that held something */
};

struct stack_line {
    char *text;
    uint64_t symbols_seen; /* when it was named; UINT64_MAX if no symbol can change it */
};

struct live {
    struct start_record start; /* without its texts */
    struct observer observer;
    struct dictionary dictionary;
    uint64_t symbols_seen;
    struct map processes;            /* struct watched_process, by id */
    struct watched_process *pushing; /* for the observer */
    struct map devices;              /* struct live_device, with only what outlasts a process */
    struct map lines;                /* struct stack_line, by stack and layer */
    unsigned renamings_left;         /* in this look */
    struct live_counters counters;   /* without what the running processes' ledgers count */
    struct floor_clock clock;
    struct live_view view;
};

static inline const struct process *watched_books(const struct watched_process *process)
{
    return ledger_process(process->ledger, 1);
}

static inline uint64_t level_of(const struct book *book)
{
    return book->pool.has_totals ? book->pool.allocated_bytes : book->live_bytes;
}

static inline void count_ledger(struct live_counters *counters, const struct ledger *ledger)
{
    struct ledger_totals totals = ledger_totals(ledger);

    counters->events += totals.events;
    counters->lost_stacks += totals.lost_stacks;
}

struct live_device *live_device(struct live *live, int32_t device);
