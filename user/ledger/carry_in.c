/* Puts carried records back into the books. They are not events: observers hear only of blocks. */
#include "ledger/carry_fields.h"
#include "ledger/ledger_state.h"

struct unpacking {
    struct ledger *ledger;
    struct process *process;
    const struct record *record;
    const struct carried_record *head;
    struct carrier *carrier;
    bool counts; /* the filter chooses the time that the record sums up */
};

bool filter_takes_carried(const struct filter *filter)
{
    return !filter->steps.spans.count && !filter->from.time;
}

const struct dropped *ledger_dropped(const struct ledger *ledger)
{
    return &ledger->dropped;
}

/* A merged capture has one for each run. */
static void take_run(struct ledger *ledger, struct carrier *carrier)
{
    struct dropped more = {0}, *all = &ledger->dropped;

    carry_dropped(carrier, &more);
    all->any = true;
    all->until = carrier->now;
    all->events += more.events;
    all->notices += more.notices;
    all->processes += more.processes;
    all->lost_events += more.lost_events;
    all->has_blind_spots |= more.has_blind_spots;
    all->ooms += more.ooms;
    all->oom_kills += more.oom_kills;
    if (more.ooms && more.last_oom_time >= all->last_oom_time) {
        all->last_oom_time = more.last_oom_time;
        all->last_oom_size = more.last_oom_size;
        all->last_oom_pid = more.last_oom_pid;
    }
    if (!filter_takes_carried(ledger->options.filter))
        return;
    ledger->totals.lost_events += more.lost_events;
    ledger->totals.lost_stacks += more.lost_stacks;
    ledger->totals.unreadable_messages += more.unreadable_messages;
}

static int take_steps(const struct unpacking *unpacking)
{
    struct carried_steps state = carried_steps_of(unpacking->record);
    struct process *process = unpacking->process;
    struct steps *steps = &process->steps;

    process->ranges.mstx_count = state.mstx_ranges;
    if (steps->plan->resumes && steps->plan->method != STEP_BY_TIME) {
        steps_resume(steps, state.latest, state.is_open, state.tid, state.latest_start);
        steps->in_anchor_run = state.in_anchor_run;
        process->step_is_range = state.is_open && state.is_range;
        process->step_range_source = state.range_source;
    }
    steps_mark_as_partial(steps);
    return 0;
}

static int take_range(const struct unpacking *unpacking)
{
    struct process *process = unpacking->process;
    enum mark_source source = MARK_MSTX;
    struct range range = {0};

    carry_range(unpacking->carrier, &source, &range);
    if (!process->steps.plan->resumes)
        range.step = 0;
    return ranges_resume(&process->ranges, unpacking->record->tid, source, range);
}

static int take_process(const struct unpacking *unpacking)
{
    struct process *process = unpacking->process;

    carry_process(unpacking->carrier, process);
    if (!unpacking->counts)
        process->oom_count = 0;
    process->dropped_ooms = process->oom_count;
    return 0;
}

static int take_device(const struct unpacking *unpacking)
{
    struct device_memory memory = {unpacking->head->device};

    carry_device_memory(unpacking->carrier, &memory);
    if (!ledger_shows_device(unpacking->ledger, memory.device) ||
        process_device_memory(unpacking->process, memory.device))
        return 0;
    return array_push(&unpacking->process->device_memory, memory);
}

static struct book *book_of(const struct unpacking *unpacking)
{
    return ledger_book(unpacking->ledger, unpacking->process, unpacking->head->layer,
                       unpacking->head->device);
}

static struct book *find_book(const struct unpacking *unpacking, struct book_name name)
{
    return name.known ? process_find_book(unpacking->process, name.layer, name.device) : NULL;
}

static struct site *find_site(const struct unpacking *unpacking)
{
    return process_find_site(unpacking->process, unpacking->head);
}

static int take_book(const struct unpacking *unpacking)
{
    struct book *book = book_of(unpacking);

    if (!book)
        return -1;
    carry_book(unpacking->carrier, book);
    if (!unpacking->counts) {
        book->allocations = book->frees = book->failed = book->unmatched_frees = 0;
        book->inconsistencies = book->peak_bytes = book->pool.peak_reserved_bytes = 0;
    }
    book->dropped_allocations = book->allocations;
    book->dropped_frees = book->frees;
    return 0;
}

static int take_site(const struct unpacking *unpacking)
{
    const struct carried_record *head = unpacking->head;
    struct memory_record call = {
        .stack = head->stack, .api = head->api, .owner = head->owner, .unsampled = head->unsampled};
    struct book *book = book_of(unpacking);
    struct site *site = book ? book_site_of(book, &call) : NULL;
    struct book_name pool = {0};

    if (!site)
        return -1;
    carry_site(unpacking->carrier, site, &pool);
    site->pool = find_book(unpacking, pool);
    site->peak_epoch = book->peak_epoch;
    if (!unpacking->counts) {
        site->allocations = site->allocated_bytes = site->failed = site->ooms = 0;
        site->bytes_at_peak = site->segments = 0;
        site->extra = (struct site_extra){0};
    }
    return 0;
}

static int take_strays(const struct unpacking *unpacking)
{
    struct strays *strays = &unpacking->process->strays[unpacking->head->layer];

    if (unpacking->counts) {
        CARRY(unpacking->carrier, strays->unmatched);
        CARRY(unpacking->carrier, strays->failed);
    }
    return 0;
}

/* Its site is NULL if the record names none that has allocated, as only a damaged one does. */
static struct placed_block read_block(const struct unpacking *unpacking)
{
    struct block block = {find_site(unpacking), .api = unpacking->head->api};
    bool is_part = false;

    carry_block(unpacking->carrier, &block, &is_part);
    block.id = unpacking->ledger->block_count += !is_part;
    block.chosen = unpacking->counts;
    if (!unpacking->process->steps.plan->resumes)
        block.latest_step = 0;
    if (!block.latest_step || !block.chosen)
        block.step_row = 0;
    if (block.site && block.chosen && !block.site->allocations)
        block.site = NULL;
    return (struct placed_block){unpacking->head->address, block};
}

static int take_block(const struct unpacking *unpacking)
{
    struct placed_block live = read_block(unpacking);
    const struct observer *observer = unpacking->ledger->options.observer;
    struct process *process = unpacking->process;
    struct block *placed;

    if (!live.block.site ||
        map_find(&process->blocks[unpacking->head->layer][live.block.form], live.address))
        return 0;
    if (blocks_put(process, live.address, &live.block, &placed))
        return -1;
    book_take_over(placed);
    if (!observer || !observer->block_carried || !placed->chosen || !placed->site->book->visible)
        return 0;
    return observer->block_carried(observer->context, placed, unpacking->record->time);
}

static int take_awaiting(const struct unpacking *unpacking)
{
    struct placed_block waiting = read_block(unpacking);

    return waiting.block.site ? pool_await(unpacking->process, &waiting.block) : 0;
}

static int take_last_free(const struct unpacking *unpacking)
{
    struct last_free last = {.gone.address = unpacking->head->address,
                             .counted = unpacking->counts};
    enum block_form form = FORM_PLAIN;
    struct book_name book = {0};
    bool has_block = false;

    carry_last_free(unpacking->carrier, &last, &form, &book, &has_block);
    last.book = find_book(unpacking, book);
    if (has_block)
        last.gone = read_block(unpacking);
    struct last_free *kept =
        map_ensure(&unpacking->process->last_frees,
                   pack_pair(unpacking->record->tid, unpacking->head->layer * FORM_COUNT + form));
    if (kept)
        *kept = last;
    return kept ? 0 : -1;
}

static int take_last_unmap(const struct unpacking *unpacking)
{
    struct last_unmap *last = map_ensure(&unpacking->process->last_unmaps, unpacking->record->tid);

    if (!last)
        return -1;
    CARRY(unpacking->carrier, last->address);
    struct placed_block part = read_block(unpacking);
    return part.block.site && part.block.form == FORM_MAPPED ? array_push(&last->parts, part) : 0;
}

static int take_segment(const struct unpacking *unpacking)
{
    segment_list *segments = &unpacking->process->segments;
    struct segment segment = {unpacking->head->address};
    struct book_name pool = {0};
    bool has_site = false;

    carry_segment(unpacking->carrier, &segment, &pool, &has_site);
    segment.size = end_of(segment.address, segment.size) - segment.address;
    segment.pool = find_book(unpacking, pool);
    segment.site = has_site ? find_site(unpacking) : NULL;
    if (!segment.pool || !segment.size ||
        segments_from(segments, segment.address) < segments->count)
        return 0;
    segment.pool->pool.segment_bytes += segment.size;
    return array_push(segments, segment);
}

static int take_virtual(const struct unpacking *unpacking)
{
    struct virtual_memory *memory = &unpacking->process->virtual_memory;

    carry_virtual(unpacking->carrier, memory);
    if (!unpacking->counts)
        memory->maps = memory->remaps = memory->unmaps = 0;
    return 0;
}

static int take_handle(const struct unpacking *unpacking)
{
    struct handle *handle =
        map_ensure(&unpacking->process->virtual_memory.handles, unpacking->head->address);

    if (!handle)
        return -1;
    carry_handle(unpacking->carrier, handle);
    handle->unmap_stack = unpacking->head->stack;
    return 0;
}

static int take_mapping(const struct unpacking *unpacking)
{
    struct virtual_memory *memory = &unpacking->process->virtual_memory;
    struct mapping *mapping = map_ensure(&memory->mappings, unpacking->head->address);

    if (!mapping)
        return -1;
    carry_mapping(unpacking->carrier, mapping);
    return intervals_add(&memory->mapped_ranges, unpacking->head->address, mapping->size);
}

static int take_address(const struct unpacking *unpacking)
{
    enum address_table table = carry_up_to(unpacking->carrier, 0, ADDRESS_TABLE_COUNT - 1);
    uint64_t *value = map_ensure(address_table_of(&unpacking->process->virtual_memory, table),
                                 unpacking->head->address);

    if (value && table != TABLE_IPC)
        CARRY(unpacking->carrier, *value);
    return value ? 0 : -1;
}

int ledger_on_carried(struct ledger *ledger, struct process *process, const struct record *record)
{
    static int (*const takers[CARRIED_PART_COUNT])(const struct unpacking *) = {
        [CARRIED_STEPS] = take_steps,
        [CARRIED_RANGE] = take_range,
        [CARRIED_PROCESS] = take_process,
        [CARRIED_DEVICE] = take_device,
        [CARRIED_BOOK] = take_book,
        [CARRIED_SITE] = take_site,
        [CARRIED_STRAYS] = take_strays,
        [CARRIED_BLOCK] = take_block,
        [CARRIED_AWAITING] = take_awaiting,
        [CARRIED_LAST_FREE] = take_last_free,
        [CARRIED_LAST_UNMAP] = take_last_unmap,
        [CARRIED_POOL_SEGMENT] = take_segment,
        [CARRIED_VIRTUAL] = take_virtual,
        [CARRIED_HANDLE] = take_handle,
        [CARRIED_MAPPING] = take_mapping,
        [CARRIED_ADDRESS] = take_address,
    };
    enum carried_part part = record->carried.part;
    struct carrier carrier;

    carrier_to_read(&carrier, record);
    if (part == CARRIED_RUN)
        take_run(ledger, &carrier);
    if (!process || !takers[part])
        return 0;
    return takers[part](&(struct unpacking){ledger, process, record, &record->carried, &carrier,
                                            filter_takes_carried(ledger->options.filter)});
}
