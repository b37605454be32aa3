/* One traced program image, with its books and live blocks. */
#pragma once

#include "ledger/book.h"
#include "ledger/ranges.h"

struct observer;

/* Frees that ended no known block. They name no device, so their book is chosen last. */
struct strays {
    uint64_t unmatched, failed;
    const struct book *book;
};

/* A thread's latest free in a layer, kept in case the call fails. */
struct last_free {
    uint64_t position, address;
    struct block block; /* its site is NULL if the free was unmatched */
    bool skipped;
    bool counted; /* --steps did not hide it */
};

struct process {
    uint32_t id, pid;
    int32_t rank;
    char *command; /* can be NULL */
    bool attached_late, ended;
    bool visible; /* the filter chose it */
    uint64_t launches;
    const struct observer *observer; /* of its steps; can be NULL */
    struct steps steps;
    struct ranges ranges;
    bool step_is_range; /* the open step ends with a range from this source: */
    enum mark_source step_range_source;
    ARRAY(struct book *) books;
    struct map blocks[LAYER_COUNT]; /* by address */
    struct map last_frees;          /* by thread and layer */
    struct strays strays[LAYER_COUNT];
};

struct process *process_new(const struct record *record);
void process_free(struct process *process);

struct book *process_find_book(const struct process *process, enum layer layer, int32_t device);
/* The one NPU that it has books on, or DEVICE_UNKNOWN. */
int32_t process_only_device(const struct process *process);
/* The device of the book that takes a layer's strays. */
int32_t process_stray_device(const struct process *process, enum layer layer);
/* Works out its sites' live_steps, then releases what only a running process needs. */
int process_retire(struct process *process);
