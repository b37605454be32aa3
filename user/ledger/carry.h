/* The state that one segment of a rolled recording hands to the next, as RECORD_CARRIED. */
#pragma once

#include "capture/carried.h"
#include "ledger/ledger.h"

/* What went before the first event that a capture still has. */
struct dropped {
    bool any;
    uint64_t until;
    uint64_t events, notices;
    uint64_t processes;   /* that had ended. Nothing else is kept of them but what follows */
    uint64_t lost_events; /* of those processes */
    uint64_t lost_stacks, unreadable_messages;
    bool has_blind_spots;
    uint64_t ooms, oom_kills; /* of all processes, and of those that had ended */
    uint64_t last_oom_time, last_oom_size;
    uint32_t last_oom_pid;
};

/* How far a process's steps had come. The record's stack is that of the anchor. */
struct carried_steps {
    enum step_source source;
    enum step_method method;
    bool has_torch_ends;
    struct loop_anchor anchor;
    bool in_anchor_run;
    uint32_t latest;
    uint64_t latest_start; /* or the time of the cut, if that step has ended */
    bool is_open, is_range;
    uint32_t tid;
    enum mark_source range_source;
    uint64_t mstx_ranges;
};

void carry_dropped(struct carrier *carrier, struct dropped *dropped);
struct carried_steps carried_steps_of(const struct record *record);

const struct dropped *ledger_dropped(const struct ledger *ledger);
/* Whether the figures from before the first event count: no filter begins after the start. */
bool filter_takes_carried(const struct filter *filter);

/* Pushes what a running process holds. The ledger must be unfiltered, and is spent afterwards. */
int ledger_carry_process(struct ledger *ledger, uint32_t id, const struct sink *sink);
