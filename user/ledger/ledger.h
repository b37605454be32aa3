/* Rebuilds the lifetime of every block from records that are pushed in, live or from a file. */
#pragma once

#include "ledger/filter.h"
#include "ledger/layer.h"
#include "ledger/process.h"

struct ledger;

/* Places of records in a stream, counted from 1. */
struct positions {
    ARRAY(uint64_t) sorted;
};

/*
 * A record that the filter lets through, with what the ledger made of it. Python samples and
 * record_function ranges come through whichever steps are chosen. So does what is no call of the
 * job's: samples, regions, markers, device figures, scans and the OOM kill. Nothing comes after
 * --to but scans. The books already include the record.
 *
 * A RECORD_FREE comes when memory goes: once for each mapping that an unmap cuts, and for a handle
 * at its last release or unmap.
 */
struct event {
    const struct record *record;
    const struct process
        *process;            /* NULL for a gap, marker, system sample, or loss of no process */
    const struct book *book; /* of a block or an OOM; a stray free has one if it has totals */
    /* That was allocated, freed, accessed, found unreachable or made reusable; a handle's. */
    const struct block *block;
    struct range range;           /* the mstx range that started or ended */
    const struct block *replaced; /* was still live at the address of an allocation, and is gone */
    uint8_t parts_left;           /* 1 or 2 if `block` is only the unmapped part of a mapping */
};

/* Any function can be NULL. */
struct observer {
    int (*event)(void *context, const struct event *event);
    int (*step_ended)(void *context, const struct process *process, const struct step *step,
                      uint64_t time);
    /* As a process or the stream ends: each block that is still live, oldest first. */
    int (*block_left)(void *context, const struct block *block, uint64_t address, uint64_t time);
    void *context;
    /* As a process or the stream ends, while its blocks can still be walked. */
    int (*process_ending)(void *context, const struct process *process, uint64_t time);
    /* A block that is live as a rolled capture begins. Its free is an event, like any other. */
    int (*block_carried)(void *context, const struct block *block, uint64_t time);
};

/* Any member can be NULL. What they point to must outlive the ledger. */
struct ledger_options {
    const struct filter *filter;
    const struct positions *skipped_frees; /* the failed ones that an earlier pass found */
    const struct observer *observer;
    const struct step_plans *plans; /* without them, books get no figures by step */
    bool compares_sites;            /* each step's, with those of the step before */
    /* For a ledger that runs for days and is asked only for its totals. It cannot be finished. */
    bool forgets_ended;
};

struct ledger_totals {
    /* In running processes, of the layers that cannot overlap: hal and torch_cpu. */
    uint64_t live_device_bytes, live_host_bytes;
    uint64_t events, lost_events, lost_stacks, unreadable_messages;
};

/* `options` can be NULL. */
struct ledger *ledger_new(const struct ledger_options *options);
void ledger_free(struct ledger *ledger);

/* Records must keep the rules of record.h, which capture writers and readers enforce. */
int ledger_push(struct ledger *ledger, const struct record *record);
/* Makes the figures final. Call it once, after the last record. */
int ledger_finish(struct ledger *ledger);

struct ledger_totals ledger_totals(const struct ledger *ledger);
uint32_t ledger_process_count(const struct ledger *ledger);
/* Ids count from 1. */
const struct process *ledger_process(const struct ledger *ledger, uint32_t id);
/* Frees that were taken back. Peaks are exact only in a pass that skips them. */
const struct positions *ledger_failed_frees(const struct ledger *ledger);
