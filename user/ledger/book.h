/* The figures of one (process, device, layer), and of its sites and steps. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "ledger/step_table.h"

struct process;

/* A distinct stack within a book. Allocations without a stack share the site of stack 0. */
struct site {
    struct book *book;
    uint32_t stack;
    bool stack_lost; /* at least one of its calls wanted a stack */
    uint8_t owner_module;
    bool mixed_owners;
    uint64_t allocations, failed, live_blocks, live_bytes;
    /* Blocks from the steps that were freed after the last one, as a leak is at teardown. */
    uint64_t teardown_blocks, teardown_bytes;
    uint64_t bytes_at_peak; /* final after book_settle() */
    uint64_t peak_epoch;    /* the book's, when bytes_at_peak was last right */
    uint32_t live_steps;    /* how many steps its live blocks come from, once its process ends */
};

struct book {
    const struct process *process;
    int32_t device;
    enum layer layer;
    bool visible;           /* both the recording and the filter chose it */
    bool only_chosen_steps; /* its figures, and its sites', leave out blocks from other times */
    uint64_t allocations, frees, failed, unmatched_frees, inconsistencies;
    uint64_t live_blocks, live_bytes, peak_bytes;
    uint64_t peak_epoch; /* counts new peaks */
    ARRAY(struct site *) sites;
    struct map site_by_stack;
    struct step_table steps;
};

struct block {
    struct site *site;
    uint64_t id; /* counts from 1 across the capture */
    uint64_t size, time;
    uint32_t latest_step; /* to have started before it, even if that one had ended */
    uint32_t step_row;    /* 1 + its index in the book's steps, or 0 outside a chosen step */
};

struct book *book_new(const struct process *process, enum layer layer, int32_t device,
                      bool compares_sites);
void book_free(struct book *book);

/* The site of an allocation call, which is added if it is new. */
struct site *book_site_of(struct book *book, const struct memory_record *call);
/* Counts a new block. Here and below, `step` is the one that is open. */
int book_allocate(struct block *block, const struct step *step);
/* Takes a block out of the live figures, and puts it back. */
int book_release(const struct block *block, const struct step *step);
int book_restore(const struct block *block, const struct step *step);
int book_settle(struct book *book);

static inline bool block_is_chosen(const struct block *block)
{
    return block->step_row || !block->site->book->only_chosen_steps;
}

/* The name of the one CANN module that a HAL site allocates for, or NULL. */
const char *site_owner(const struct site *site);
