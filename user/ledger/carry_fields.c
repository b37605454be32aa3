#include "ledger/carry_fields.h"

struct map *address_table_of(struct virtual_memory *memory, enum address_table table)
{
    struct map *tables[ADDRESS_TABLE_COUNT] = {&memory->reservations, &memory->ipc,
                                               &memory->vacated, &memory->repinned};

    return tables[table];
}

void carry_dropped(struct carrier *carrier, struct dropped *dropped)
{
    CARRY(carrier, dropped->events);
    CARRY(carrier, dropped->notices);
    CARRY(carrier, dropped->processes);
    CARRY(carrier, dropped->lost_events);
    CARRY(carrier, dropped->lost_stacks);
    CARRY(carrier, dropped->unreadable_messages);
    CARRY(carrier, dropped->has_blind_spots);
    CARRY(carrier, dropped->ooms);
    CARRY(carrier, dropped->oom_kills);
    CARRY_TIME(carrier, dropped->last_oom_time);
    CARRY(carrier, dropped->last_oom_size);
    CARRY(carrier, dropped->last_oom_pid);
}

void carry_steps(struct carrier *carrier, struct carried_steps *steps)
{
    CARRY_UP_TO(carrier, steps->source, STEPS_MSTX);
    CARRY_UP_TO(carrier, steps->method, STEP_BY_TIME);
    CARRY(carrier, steps->has_torch_ends);
    CARRY(carrier, steps->anchor.tid);
    CARRY(carrier, steps->anchor.each_allocation);
    CARRY(carrier, steps->in_anchor_run);
    CARRY_UP_TO(carrier, steps->latest, INT32_MAX);
    CARRY_TIME(carrier, steps->latest_start);
    CARRY(carrier, steps->is_open);
    CARRY(carrier, steps->is_range);
    CARRY(carrier, steps->tid);
    CARRY_UP_TO(carrier, steps->range_source, MARK_RECORD_FUNCTION);
    CARRY(carrier, steps->mstx_ranges);
}

struct carried_steps carried_steps_of(const struct record *record)
{
    struct carried_steps steps = {.anchor.stack = record->carried.stack};
    struct carrier carrier;

    carry_steps(carrier_to_read(&carrier, record), &steps);
    return steps;
}

void carry_range(struct carrier *carrier, enum mark_source *source, struct range *range)
{
    CARRY_UP_TO(carrier, *source, MARK_RECORD_FUNCTION);
    CARRY(carrier, range->id);
    CARRY(carrier, range->step);
}

void carry_process(struct carrier *carrier, struct process *process)
{
    CARRY(carrier, process->launches);
    CARRY(carrier, process->oom_count);
    CARRY(carrier, process->oom_killed);
    CARRY_TIME(carrier, process->oom_kill_time);
    CARRY(carrier, process->scan.done);
    CARRY_TIME(carrier, process->scan.time);
    CARRY(carrier, process->scan.pause_ns);
    CARRY(carrier, process->scan.bytes_read);
}

void carry_device_memory(struct carrier *carrier, struct device_memory *memory)
{
    CARRY_TIME(carrier, memory->time);
    CARRY(carrier, memory->total);
    CARRY(carrier, memory->free);
    CARRY(carrier, memory->traced_bytes);
}

void carry_book_name(struct carrier *carrier, struct book_name *name)
{
    CARRY(carrier, name->known);
    CARRY_UP_TO(carrier, name->layer, LAYER_COUNT - 1);
    name->device = carry_device(carrier, name->device);
}

void carry_book(struct carrier *carrier, struct book *book)
{
    struct pool *pool = &book->pool;

    CARRY(carrier, book->allocations);
    CARRY(carrier, book->frees);
    CARRY(carrier, book->failed);
    CARRY(carrier, book->unmatched_frees);
    CARRY(carrier, book->inconsistencies);
    CARRY(carrier, book->peak_bytes);
    CARRY(carrier, pool->has_totals);
    CARRY(carrier, pool->has_reserved);
    CARRY(carrier, pool->reserved_bytes);
    CARRY(carrier, pool->peak_reserved_bytes);
    CARRY(carrier, pool->allocated_bytes);
    CARRY(carrier, pool->awaiting_bytes);
    CARRY(carrier, pool->bytes_before_attach);
    CARRY(carrier, pool->disagreements);
    CARRY(carrier, pool->unseen_bytes);
    CARRY(carrier, pool->had_segments);
    CARRY(carrier, pool->has_loose_blocks);
}

void carry_site(struct carrier *carrier, struct site *site, struct book_name *pool)
{
    CARRY(carrier, site->stack_lost);
    CARRY(carrier, site->owner_module);
    CARRY(carrier, site->mixed_owners);
    CARRY(carrier, site->allocations);
    CARRY(carrier, site->allocated_bytes);
    CARRY(carrier, site->failed);
    CARRY(carrier, site->ooms);
    CARRY(carrier, site->bytes_at_peak);
    CARRY(carrier, site->segments);
    CARRY(carrier, site->mapped_round);
    CARRY(carrier, site->extra.figures.allocations);
    CARRY(carrier, site->extra.figures.allocated_bytes);
    CARRY(carrier, site->extra.figures.bytes_at_peak);
    carry_book_name(carrier, pool);
}

void carry_block(struct carrier *carrier, struct block *block, bool *is_part)
{
    CARRY(carrier, block->size);
    CARRY_TIME(carrier, block->time);
    CARRY(carrier, block->tid);
    CARRY(carrier, block->latest_step);
    block->step_row = carry_number(carrier, block->step_row > 0) ? DROPPED_ROW : 0;
    CARRY(carrier, block->requested);
    CARRY_UP_TO(carrier, block->form, FORM_MAPPED);
    CARRY_UP_TO(carrier, block->reachability, REACH_INDIRECTLY_LOST);
    CARRY_UP_TO(carrier, block->was_segment, 1);
    CARRY(carrier, *is_part);
    CARRY_UP_TO(carrier, block->stack_odds, MAX_STACK_ODDS);
}

void carry_last_free(struct carrier *carrier, struct last_free *last, enum block_form *form,
                     struct book_name *book, bool *has_block)
{
    CARRY_UP_TO(carrier, *form, FORM_MAPPED);
    last->address = carry_difference(carrier, last->address, last->gone.address);
    CARRY(carrier, last->only_let_go);
    carry_book_name(carrier, book);
    CARRY(carrier, *has_block);
}

void carry_segment(struct carrier *carrier, struct segment *segment, struct book_name *pool,
                   bool *has_site)
{
    CARRY(carrier, segment->size);
    CARRY_UP_TO(carrier, segment->kind, SEGMENT_DECLARED);
    CARRY(carrier, segment->is_guess);
    carry_book_name(carrier, pool);
    CARRY(carrier, *has_site);
}

void carry_virtual(struct carrier *carrier, struct virtual_memory *memory)
{
    CARRY(carrier, memory->reserved.count);
    CARRY(carrier, memory->reserved.bytes);
    CARRY(carrier, memory->mapped.count);
    CARRY(carrier, memory->mapped.bytes);
    CARRY(carrier, memory->peak_reserved_bytes);
    CARRY(carrier, memory->maps);
    CARRY(carrier, memory->remaps);
    CARRY(carrier, memory->unmaps);
    CARRY(carrier, memory->imported_handles);
    CARRY(carrier, memory->ipc_mappings);
    CARRY(carrier, memory->handle_count);
    CARRY(carrier, memory->round);
    CARRY(carrier, memory->round_is_over);
}

void carry_handle(struct carrier *carrier, struct handle *handle)
{
    CARRY(carrier, handle->serial);
    CARRY(carrier, handle->references);
    CARRY(carrier, handle->mappings);
    CARRY(carrier, handle->original);
    CARRY(carrier, handle->last_address);
    CARRY(carrier, handle->created_round);
    CARRY(carrier, handle->idle_round);
    CARRY(carrier, handle->is_alias);
    CARRY(carrier, handle->imported);
    CARRY(carrier, handle->was_mapped);
    CARRY(carrier, handle->displaced);
}

void carry_mapping(struct carrier *carrier, struct mapping *mapping)
{
    CARRY(carrier, mapping->size);
    CARRY(carrier, mapping->handle);
    CARRY(carrier, mapping->serial);
}
