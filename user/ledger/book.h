/* The figures of one (process, device, layer), and of its sites and steps. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "ledger/estimate.h"
#include "ledger/pool.h"
#include "ledger/step_table.h"

struct process;

/* A distinct stack within a book. Allocations without a stack share the site of stack 0. */
struct site {
    struct book *book;
    uint32_t stack;
    bool stack_lost; /* at least one of its calls wanted a stack */
    bool unsampled;  /* it has the blocks that --sample-stacks gave no stack */
    uint8_t owner_module;
    bool mixed_owners;
    uint32_t api, owner; /* names, or 0 unless all of its calls have the same one */
    uint64_t allocations, failed, ooms, live_blocks, live_bytes;
    /* Of its live blocks. They mean something only if site_was_scanned(). */
    uint64_t unreachable_blocks, unreachable_bytes;
    uint64_t indirect_blocks; /* those of them that are indirectly lost */
    /* Of a HAL site: how many of its allocations became segments, and of which pool, or NULL. */
    uint64_t segments;
    const struct book *pool;
    uint64_t allocated_bytes;
    uint64_t mapped_round; /* in which the newest of its handles to be mapped was created */
    /* Blocks from the steps that were freed after the last one, as a leak is at teardown. */
    uint64_t teardown_blocks, teardown_bytes;
    uint64_t bytes_at_peak; /* final after book_settle() */
    uint64_t peak_epoch;    /* the book's, when bytes_at_peak was last right */
    uint32_t live_steps;    /* how many steps its live blocks come from, once its process ends */
    struct site_extra extra;
};

struct book {
    const struct process *process;
    int32_t device;
    enum layer layer;
    bool visible;           /* both the recording and the filter chose it */
    bool only_chosen_steps; /* its figures, and its sites', leave out blocks from other times */
    uint64_t allocations, frees, failed, unmatched_frees, inconsistencies;
    uint64_t live_blocks, live_bytes, peak_bytes;
    uint64_t dropped_allocations, dropped_frees; /* those from before the capture's first event */
    uint64_t peak_epoch;                         /* counts new peaks */
    /* The peak among the capture's own events, and the time and id of the allocation that made it.
     */
    uint64_t kept_peak_bytes, peak_time, peak_block;
    struct pool pool; /* all zeroes unless layer_is_pool() */
    ARRAY(struct site *) sites;
    struct map site_by_stack;
    struct step_table steps;
    const struct site *unsampled;       /* or NULL */
    uint64_t drawn_blocks, drawn_bytes; /* the live ones that won a draw */
};

enum reachability {
    REACH_UNSCANNED = 0,
    REACH_REACHABLE = 1,
    REACH_LOST = 2,
    REACH_INDIRECTLY_LOST = 3,
};

/* The `step_row` of a block whose step began before the capture's first event, and has no row. */
#define DROPPED_ROW 0xffffff

/* There can be tens of millions, so keep it small. The parts of a split mapping share an id. */
struct block {
    struct site *site;
    uint64_t id; /* counts from 1 across the capture */
    uint64_t size, time;
    uint64_t requested;   /* the size before padding, or 0 if unknown */
    uint32_t latest_step; /* to have started before it, even if that one had ended */
    uint32_t tid;
    uint32_t api : 27;       /* a name, or 0 */
    uint32_t stack_odds : 5; /* as in its record */
    uint32_t step_row : 24;  /* 1 + its index in the book's steps, or 0 outside a chosen step */
    enum block_form form : 2;
    enum reachability reachability : 2;
    bool chosen : 1;      /* by --steps, --from and --to */
    bool freed_later : 1; /* after --to */
    bool was_segment : 1; /* a pool has put a block in it */
};

/* A copy of a block, laid out as in a map, so that block_address() works on both. */
struct placed_block {
    uint64_t address;
    struct block block;
};

struct book *book_new(const struct process *process, enum layer layer, int32_t device,
                      bool compares_sites);
void book_free(struct book *book);

/* Of a site in its book. */
static inline uint64_t site_key(uint32_t stack, bool unsampled)
{
    return pack_pair(unsampled, stack);
}

/* The site of an allocation call, which is added if it is new. */
struct site *book_site_of(struct book *book, const struct memory_record *call);
/* Counts a new block. Here and below, `step` is the one that is open. */
int book_allocate(struct block *block, const struct step *step);
/* Counts a block as live that an earlier segment counted as allocated. */
void book_take_over(const struct block *block);
/* Takes a block out of the live figures, and puts it back. */
int book_release(const struct block *block, const struct step *step);
int book_restore(const struct block *block, const struct step *step);
/* Corrects the count of live blocks for the parts that an unmap has left of one. */
void book_count_parts(const struct block *block, int parts);
void book_set_reachability(struct block *block, enum reachability reachability);
int book_settle(struct book *book);

static inline bool block_is_chosen(const struct block *block)
{
    return block->chosen;
}

/* For any block that the ledger shows, but not for a plain copy of one. */
static inline uint64_t block_address(const struct block *block)
{
    return map_key_of(block);
}

/* Its blocks are the segments of a traced pool, whose book is the one to judge. */
bool site_holds_segments(const struct site *site);
bool site_was_scanned(const struct site *site);

/* The name of the one CANN module that a HAL site allocates for, or NULL. */
const char *site_owner(const struct site *site);
