/* One traced program image, with its books and live blocks. */
#pragma once

#include "ledger/book.h"
#include "ledger/ranges.h"
#include "ledger/segments.h"
#include "ledger/virtual.h"

#define FORM_COUNT (FORM_MAPPED + 1)
#define MAX_KEPT_OOMS 100

struct observer;

/* Frees that ended no known block. They name no device, so their book is chosen last. */
struct strays {
    uint64_t unmatched, failed;
    const struct book *book;
};

/* A thread's latest free in a layer and form, kept in case the call fails. */
struct last_free {
    uint64_t position, address;
    struct placed_block gone; /* its site is NULL if no block went */
    struct book *book;        /* of an unmatched free that named its device */
    bool skipped;
    bool only_let_go; /* of a hold on memory that stays */
    bool counted;     /* it was unmatched, and its time was chosen */
};

/* The same for anonymous mappings. */
struct last_unmap {
    uint64_t position, address;
    ARRAY(struct placed_block) parts;
};

struct block_index {
    bool kept;
    struct intervals ranges;
};

/* What the driver last told the job about a device. */
struct device_memory {
    int32_t device;
    uint64_t time, total, free;
    uint64_t traced_bytes; /* the process's live HAL bytes there, at that time */
};

struct oom {
    struct oom_record request;
    uint64_t number; /* counts from 1 in its process */
    uint64_t time;   /* of its record */
    uint32_t tid;
    uint32_t step; /* 0 outside any */
    const struct site *site;
};

/* The latest search for pointers. */
struct scan {
    bool done;
    uint64_t time, pause_ns, bytes_read;
};

struct process {
    uint32_t id, pid;
    int32_t rank;
    char *command; /* can be NULL */
    char *host;    /* NULL unless the capture is of several */
    bool attached_late, ended;
    bool visible; /* the filter chose it */
    uint64_t launches;
    ARRAY(struct oom) ooms; /* that the filter chose: the earliest ones, and always the latest */
    uint64_t oom_count;     /* with those that were not kept */
    uint64_t dropped_ooms;  /* of those, from before the capture's first event */
    ARRAY(struct device_memory) device_memory;
    bool oom_killed;
    uint64_t oom_kill_time;
    struct scan scan;
    segment_list segments; /* of its pools; they outlast the process */
    struct virtual_memory virtual_memory;
    const struct observer *observer; /* of its steps; can be NULL */
    struct steps steps;
    struct ranges ranges;
    bool step_is_range; /* the open step ends with a range from this source: */
    enum mark_source step_range_source;
    ARRAY(struct book *) books;
    struct map blocks[LAYER_COUNT][FORM_COUNT]; /* by address */
    struct map awaiting[LAYER_COUNT]; /* freed blocks that their pool cannot reuse yet, likewise */
    struct block_index indexes[LAYER_COUNT][FORM_COUNT];
    struct map last_frees, last_unmaps;
    struct strays strays[LAYER_COUNT];
};

struct pid_label {
    char text[128];
};

/* As 41, or as 41@node7 among several hosts, whose pids repeat. */
struct pid_label label_pid(const struct process *process);

struct process *process_new(const struct record *record);
void process_free(struct process *process);

struct book *process_find_book(const struct process *process, enum layer layer, int32_t device);
/* The site that a carried record is about, or NULL. */
struct site *process_find_site(const struct process *process, const struct carried_record *head);
/* Shows every live block, chosen or not, in no useful order, until `visit` gives other than 0. */
int process_walk_blocks(const struct process *process,
                        int (*visit)(void *context, const struct block *block), void *context);
/* NULL if the job never asked. */
const struct device_memory *process_device_memory(const struct process *process, int32_t device);
/* The one NPU that it has books on, or DEVICE_UNKNOWN. */
int32_t process_only_device(const struct process *process);
/* The device of the book that takes a layer's strays. */
int32_t process_stray_device(const struct process *process, enum layer layer);
/* Works out its sites' live_steps, then releases what only a running process needs. */
int process_retire(struct process *process);
