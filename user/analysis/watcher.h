/* An analysis that looks on while the summary's books are made, and so needs no pass of its own. */
#pragma once

#include "ledger/ledger.h"

struct summary;

#define RECORD_BIT(kind) (UINT64_C(1) << (kind))

/*
 * Only `start` and `free` are required. When the pass is repeated, the state is freed and started
 * again. The books, sites and processes that the last state saw are the summary's own.
 */
struct watcher {
    /* The summary has its dictionary, plans, losses and options by now. NULL on failure. */
    void *(*start)(const struct summary *summary);
    void (*free)(void *state);
    struct observer observer; /* its functions get the state as their context */
    uint64_t kinds;           /* of the records whose events it wants, as RECORD_BIT()s */
    /* Every carried record, whatever the filter, just after the ledger has taken it. */
    int (*carried)(void *state, const struct ledger *ledger, const struct record *record);
};

/* The states of all the watchers in diagnosis.c. */
struct watch {
    ARRAY(void *) states;
    uint32_t listeners[64]; /* by kind of record, a bit for each watcher that wants its events */
};

/* It first frees the states of an earlier pass. */
int watch_start(struct watch *watch, const struct summary *summary);
void watch_free(struct watch *watch);
struct observer watch_observer(const struct watch *watch);
int watch_carried(const struct watch *watch, const struct ledger *ledger,
                  const struct record *record);
/* NULL if the watcher is not in the table. */
void *watch_state(const struct watch *watch, const struct watcher *watcher);
