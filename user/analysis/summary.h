/* Everything that is known about a capture once it has been read to its end. */
#pragma once

#include "capture/dictionary.h"
#include "capture/progress.h"
#include "ledger/ledger.h"

struct listed_site {
    const struct site *site;
    uint64_t id; /* the same for the same code in any process or run */
};

struct loss {
    const struct process *process; /* NULL if unknown */
    uint64_t events, from, to;
};

struct gap {
    uint32_t pid, module;
    uint64_t from, to;
};

struct summary {
    struct start_record start;
    struct ledger_totals totals; /* with the number of events */
    uint64_t duration_ns;
    bool finished; /* false if the capture was cut off or is still growing */
    uint32_t step_count;

    /* What the filter chose. */
    ARRAY(const struct process *) processes;
    ARRAY(const struct book *) books; /* by process, layer and device */
    ARRAY(struct listed_site) sites;  /* most live bytes first */
    ARRAY(struct loss) losses;
    ARRAY(struct gap) gaps;
    ARRAY(char *) notices;

    struct dictionary dictionary;
    struct ledger *ledger;

    /* What a replay needs in order to see the same records. */
    char *path;
    int fd;
    uint64_t length;
    struct filter filter;
    struct positions failed_frees;
};

/*
 * The descriptor and the filter's lists are borrowed until summary_free(). The path is for
 * messages. `filter` and `progress` can be NULL.
 */
struct summary *summary_build(const char *capture_path, int fd, const struct filter *filter,
                              struct progress *progress);
void summary_free(struct summary *summary);

/* No event was lost, and the capture was finished. */
bool summary_is_complete(const struct summary *summary);
/* Both the recording and the filter chose it. */
bool summary_has_device(const struct summary *summary, int32_t device);

/* Shows an observer the events behind the summary, however much the file has grown since. */
int summary_replay(const struct summary *summary, const struct observer *observer,
                   struct progress *progress);
/* An observer asks this of each event: a replay also has gaps and frees that the filter hides. */
bool summary_shows(const struct summary *summary, const struct event *event);
