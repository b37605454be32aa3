/* Has each process with a heap held, at its exit or the recording's end, and scans it. */
#pragma once

#include "reach/warden.h"
#include "record/coverage.h"

/* All zeroes is one that was not asked for, and does nothing. */
struct reachability {
    struct journal *journal;
    struct tracker *tracker;
    const struct coverage *coverage;

    struct warden warden;
    struct worker scanner;
    struct job *scanned; /* the scan that is to be written next */
    uint64_t spoke_at;   /* when the warden was last given a sign of life */
    struct map subjects; /* what is kept of each process, by pid */
    unsigned unanswered; /* requests to watch */
    unsigned busy;       /* processes that are being paused or scanned */
};

/* Its first three members are the caller's to set. See warden_start for when. */
int reachability_start(struct reachability *reachability);
/* Lets every process go. */
void reachability_stop(struct reachability *reachability);

/* `is_new` says that it began during the recording, so that its probes are still to be placed. */
int reachability_watch(struct reachability *reachability, const struct live_process *process,
                       bool is_new);
void reachability_note_gap(struct reachability *reachability, const struct gap_record *gap);
/* The first comes before the ring is drained, and the second after. */
int reachability_collect(struct reachability *reachability);
int reachability_write(struct reachability *reachability);
int reachability_end_process(struct reachability *reachability, const struct live_process *process,
                             bool by_exec);
/* At the end of the recording: asks for the next process to be held, unless one is. */
int reachability_pause_next(struct reachability *reachability);
