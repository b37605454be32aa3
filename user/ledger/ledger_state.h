/* What the ledger's own files share. */
#pragma once

#include "ledger/carry.h"

struct ledger {
    struct ledger_options options;
    struct device_set recorded_devices;
    bool has_one_host;
    ARRAY(struct process *) processes;
    ARRAY(bool) python_lost;     /* by stack */
    struct ledger_totals totals; /* without the live bytes, which the books have */
    uint64_t position, time;     /* of the record being pushed */
    uint64_t block_count;
    bool range_is_over;            /* --to has passed, and `time` stays there */
    struct positions failed_frees; /* sorted only by ledger_finish() */
    size_t next_skipped_free;
    struct dropped dropped;
};

static inline int ledger_announce(const struct ledger *ledger, const struct event *event)
{
    const struct observer *observer = ledger->options.observer;

    if (!observer || !observer->event || (event->process && !event->process->visible))
        return 0;
    return observer->event(observer->context, event);
}

/* For the calls that a process makes, as opposed to what the recorder says about it. */
static inline int ledger_announce_call(struct ledger *ledger, const struct event *event,
                                       bool chosen)
{
    if (!chosen || (event->book ? !event->book->visible : !event->process->visible))
        return 0;
    ledger->totals.events++;
    return ledger_announce(ledger, event);
}

static inline void ledger_follow_range(const struct ledger *ledger, struct process *process)
{
    if (process->steps.out_of_range && ledger->time >= ledger->options.filter->from.time)
        steps_set_in_range(&process->steps, true);
}

/* process_life.c */
int ledger_add_process(struct ledger *ledger, const struct record *record);
int ledger_end_process(struct ledger *ledger, struct process *process, const struct record *record);
/* `end` is the process's last record, or NULL if the stream has ended first. */
int ledger_retire(const struct ledger *ledger, struct process *process, const struct record *end);

/* live_blocks.c. Adding a block moves others of its layer and form. */
int blocks_put(struct process *process, uint64_t address, const struct block *block,
               struct block **placed);
void blocks_remove(struct process *process, enum layer layer, enum block_form form,
                   uint64_t address);
/* Of the blocks that overlap the range, the last to start, or NULL. */
int blocks_last(struct process *process, enum layer layer, enum block_form form, uint64_t low,
                uint64_t high, struct block **found);
/* The block that the address is in, or NULL. In the HAL that can be a mapped handle. */
int blocks_holding(struct process *process, enum layer layer, uint64_t address,
                   struct block **found);

/* memory_calls.c */
bool ledger_shows_layer(const struct ledger *ledger, const struct process *process,
                        enum layer layer);
bool ledger_shows_device(const struct ledger *ledger, int32_t device);
/* These two add one that is new. */
struct book *ledger_book(const struct ledger *ledger, struct process *process, enum layer layer,
                         int32_t device);
struct site *ledger_site(struct ledger *ledger, struct process *process,
                         const struct memory_record *call);
int ledger_note_repinned(struct process *process, uint64_t address);
int ledger_on_allocation(struct ledger *ledger, struct process *process,
                         const struct record *record);
int ledger_on_failed_allocation(struct ledger *ledger, struct process *process,
                                const struct record *record);

/* free_calls.c */
/* Whether an earlier pass saw the free that is being pushed fail. Ask once for each. */
bool ledger_skips_free(struct ledger *ledger);
void ledger_count_free(const struct process *process, const struct block *block);
/* The free that another call amounts to. */
struct record free_record_of(const struct record *cause, const struct block *block);
int ledger_end_block(struct ledger *ledger, struct process *process, const struct record *cause,
                     const struct block *block);
/* One from before the capture's first event has position 0, and no pass can skip it. */
int ledger_note_failed_free(struct ledger *ledger, uint64_t position);
int ledger_on_free(struct ledger *ledger, struct process *process, const struct record *record);
/* A free after --to is not booked, so its failure must not take back the one before. */
void ledger_forget_free(struct process *process, const struct record *record);
int ledger_take_back_free(struct ledger *ledger, struct process *process,
                          const struct record *record);
int ledger_on_failed_free(struct ledger *ledger, struct process *process,
                          const struct record *record);
int ledger_book_strays(struct ledger *ledger, struct process *process, enum layer layer);

/* page_calls.c */
/* Frees the pages in the record's range. `undo` can be NULL. */
int pages_clear(struct ledger *ledger, struct process *process, const struct record *record,
                struct last_unmap *undo);
int pages_take_back(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_unmap(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_failed_unmap(struct ledger *ledger, struct process *process,
                           const struct record *record);

/* pool_calls.c */
int pool_add_segment(struct process *process, struct segment segment);
int pool_drop_segments(struct process *process, uint64_t address, uint64_t size);
/* The driver took back memory from before the attach, which can be any pool's older segment. */
void pool_note_unknown_release(struct process *process);
int pool_place_block(struct process *process, const struct block *block);
/* Leaves `device` as it is if nothing known holds the address. */
int pool_find_device(struct process *process, uint64_t address, int32_t *device);
/* Once the book has the call. A stray is a free of no known block. */
void pool_update(struct book *book, const struct memory_record *call, bool is_stray);
int pool_await(struct process *process, const struct block *block);
/* The site of `gone` is NULL if no block was waiting there. */
void pool_stop_awaiting(struct process *process, enum layer layer, uint64_t address,
                        struct placed_block *gone);
int ledger_on_reusable(struct ledger *ledger, struct process *process, const struct record *record);

/* handle_calls.c */
struct handle *handle_add(struct virtual_memory *memory, uint64_t value);
void handle_forget(struct virtual_memory *memory, uint64_t value);
void handle_leave_address(struct virtual_memory *memory, const struct handle *handle);
uint64_t handle_resolve(const struct virtual_memory *memory, uint64_t value);
/* Either is NULL if the ledger has none. An imported handle has no block. */
struct handle *handle_of(const struct process *process, const struct mapping *mapping);
struct block *handle_block_of(const struct process *process, const struct mapping *mapping);
int handle_retain(struct process *process, uint64_t value, uint64_t address);
/* Whether the release is a free: the last hold on a block, or of an unknown handle. */
bool handle_release(struct process *process, uint64_t *value);
int handle_take_back(struct process *process, uint64_t value);
int handles_list_sites(struct process *process);

/* virtual_calls.c */
int ledger_on_virtual(struct ledger *ledger, struct process *process, const struct record *record);

/* observations.c */
int ledger_on_oom(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_device_memory(struct ledger *ledger, struct process *process,
                            const struct record *record);
int ledger_on_access(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_scan(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_unreachable(struct ledger *ledger, struct process *process,
                          const struct record *record);
int ledger_note_later_call(struct process *process, const struct record *record);

/* carry_in.c. `process` is NULL for the run's own part. */
int ledger_on_carried(struct ledger *ledger, struct process *process, const struct record *record);

/* marks.c */
int ledger_on_mark(struct ledger *ledger, struct process *process, const struct record *record);
int ledger_on_range_end(struct ledger *ledger, struct process *process,
                        const struct record *record);
