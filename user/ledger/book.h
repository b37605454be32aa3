/* The figures of one (process, device, layer), and of its sites and steps. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "capture/record.h"

struct process;

/* A distinct stack within a book. Allocations without a stack share the site of stack 0. */
struct site {
    struct book *book;
    uint32_t stack;
    bool stack_lost; /* at least one of its calls wanted a stack */
    uint8_t owner_module;
    bool mixed_owners;
    uint64_t allocations, failed, live_blocks, live_bytes;
    uint64_t bytes_at_peak; /* final after book_settle() */
    uint64_t peak_epoch;    /* the book's, when bytes_at_peak was last right */
    uint32_t live_steps;    /* how many steps its live blocks come from, once its process ends */
};

/* What became of the bytes that were allocated in one step. */
struct step_row {
    uint32_t step;
    uint64_t allocated, not_freed_in_step, never_freed;
};

struct book {
    const struct process *process;
    int32_t device;
    enum layer layer;
    bool visible; /* both the recording and the filter chose it */
    uint64_t allocations, frees, failed, unmatched_frees, inconsistencies;
    uint64_t live_blocks, live_bytes, peak_bytes;
    uint64_t peak_epoch; /* counts new peaks */
    ARRAY(struct site *) sites;
    struct map site_by_stack;
    ARRAY(struct step_row) steps; /* those in which it allocated, in order */
};

struct block {
    struct site *site;
    uint64_t id; /* counts from 1 across the capture */
    uint64_t size, time;
    uint32_t latest_step; /* to have started before it, even if that one had ended */
    uint32_t step_row;    /* 1 + its index in the book's steps, or 0 outside a step */
};

struct book *book_new(const struct process *process, enum layer layer, int32_t device);
void book_free(struct book *book);

/* The site of an allocation call, which is added if it is new. */
struct site *book_site_of(struct book *book, const struct memory_record *call);
/* Counts a new block. Here and below, `open_step` is 0 outside a step. */
int book_allocate(struct block *block, uint32_t open_step);
/* Takes a block out of the live figures, and puts it back. */
void book_release(const struct block *block, uint32_t open_step);
void book_restore(const struct block *block, uint32_t open_step);
void book_settle(struct book *book);

/* The name of the one CANN module that a HAL site allocates for, or NULL. */
const char *site_owner(const struct site *site);
