/* Turns a running process's books into carried records. */
#include "ledger/carry_fields.h"
#include "ledger/ledger_state.h"

struct packing {
    struct process *process;
    const struct sink *sink;
    struct carrier carrier;
    ARRAY(const struct block *) blocks;
};

static int send(struct packing *packing, uint32_t tid, struct carried_record head)
{
    return carrier_push(&packing->carrier, packing->sink, packing->process->id, tid, head);
}

static struct book_name name_of(const struct book *book)
{
    return book ? (struct book_name){true, book->layer, book->device} : (struct book_name){0};
}

static struct carried_record about_site(enum carried_part part, const struct site *site,
                                        uint64_t address)
{
    return (struct carried_record){part,        site->book->layer,  site->book->device,
                                   site->stack, .address = address, .unsampled = site->unsampled};
}

static int send_range(void *context, uint32_t tid, enum mark_source source, struct range range)
{
    struct packing *packing = context;

    carry_range(&packing->carrier, &source, &range);
    return send(packing, tid, (struct carried_record){CARRIED_RANGE});
}

static int send_steps(struct packing *packing)
{
    const struct process *process = packing->process;
    const struct steps *steps = &process->steps;
    struct carried_steps state = {
        .source = steps->plan->source,
        .method = steps->plan->method,
        .has_torch_ends = steps->plan->has_torch_ends,
        .anchor = steps->plan->anchor,
        .in_anchor_run = steps->in_anchor_run,
        .latest = steps->latest,
        .latest_start = steps->open.number ? steps->open.start : packing->carrier.now,
        .is_open = steps->open.number,
        .is_range = process->step_is_range,
        .tid = steps->open.tid,
        .range_source = process->step_range_source,
        .mstx_ranges = process->ranges.mstx_count,
    };

    carry_steps(&packing->carrier, &state);
    return send(packing, 0, (struct carried_record){CARRIED_STEPS, .stack = state.anchor.stack})
               ?: ranges_walk(&process->ranges, send_range, packing);
}

static int send_figures(struct packing *packing)
{
    struct process *process = packing->process;

    carry_process(&packing->carrier, process);
    if (send(packing, 0, (struct carried_record){CARRIED_PROCESS}))
        return -1;
    array_for_each (memory, &process->device_memory) {
        carry_device_memory(&packing->carrier, memory);
        if (send(packing, 0, (struct carried_record){CARRIED_DEVICE, .device = memory->device}))
            return -1;
    }
    array_for_each (book, &process->books) {
        carry_book(&packing->carrier, *book);
        if (book_settle(*book) ||
            send(packing, 0,
                 (struct carried_record){CARRIED_BOOK, (*book)->layer, (*book)->device}))
            return -1;
    }
    return 0;
}

static int send_sites(struct packing *packing)
{
    array_for_each (book, &packing->process->books) {
        array_for_each (site, &(*book)->sites) {
            struct carried_record head = about_site(CARRIED_SITE, *site, 0);
            struct book_name pool = name_of((*site)->pool);

            head.api = (*site)->api;
            head.owner = (*site)->owner;
            carry_site(&packing->carrier, *site, &pool);
            if (send(packing, 0, head))
                return -1;
        }
    }
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct strays *strays = &packing->process->strays[layer];

        if (!strays->unmatched && !strays->failed)
            continue;
        carry_number(&packing->carrier, strays->unmatched);
        carry_number(&packing->carrier, strays->failed);
        if (send(packing, 0, (struct carried_record){CARRIED_STRAYS, layer}))
            return -1;
    }
    return 0;
}

static int send_block(struct packing *packing, enum carried_part part, uint32_t tid,
                      const struct block *block, bool is_part)
{
    struct carried_record head = about_site(part, block->site, block_address(block));
    struct block copy = *block;

    head.api = block->api;
    carry_block(&packing->carrier, &copy, &is_part);
    return send(packing, tid, head);
}

static int list_block(void *context, const struct block *block)
{
    return array_push(&((struct packing *)context)->blocks, block);
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE((*(const struct block *const *)left)->id,
                   (*(const struct block *const *)right)->id);
}

/* Oldest first, so that the ids that they get keep their order. */
static int send_blocks(struct packing *packing)
{
    const struct block *waiting;

    if (process_walk_blocks(packing->process, list_block, packing))
        return -1;
    array_sort(&packing->blocks, compare_ids);
    array_for_each (block, &packing->blocks)
        if (send_block(packing, CARRIED_BLOCK, 0, *block,
                       block > packing->blocks.items && block[-1]->id == block[0]->id))
            return -1;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        map_for_each (waiting, &packing->process->awaiting[layer])
            if (send_block(packing, CARRIED_AWAITING, 0, waiting, false))
                return -1;
    return 0;
}

static int send_last_free(struct packing *packing, struct last_free *last)
{
    uint32_t tid = (uint32_t)(map_key_of(last) >> 32), table = (uint32_t)map_key_of(last);
    enum block_form form = table % FORM_COUNT;
    struct book_name book = name_of(last->book);
    bool has_block = last->gone.block.site;

    carry_last_free(&packing->carrier, last, &form, &book, &has_block);
    if (has_block)
        return send_block(packing, CARRIED_LAST_FREE, tid, &last->gone.block, false);
    return send(packing, tid,
                (struct carried_record){CARRIED_LAST_FREE, table / FORM_COUNT,
                                        .address = last->gone.address});
}

/* A free can be under way at the cut, and then fail. One that was itself carried is long over. */
static int send_last_frees(struct packing *packing)
{
    struct last_free *last;
    struct last_unmap *unmap;

    map_for_each (last, &packing->process->last_frees)
        if (last->position && send_last_free(packing, last))
            return -1;
    map_for_each (unmap, &packing->process->last_unmaps) {
        for (size_t i = 0; unmap->position && i < unmap->parts.count; i++) {
            carry_number(&packing->carrier, unmap->address);
            if (send_block(packing, CARRIED_LAST_UNMAP, (uint32_t)map_key_of(unmap),
                           &unmap->parts.items[i].block, false))
                return -1;
        }
    }
    return 0;
}

static int send_segments(struct packing *packing)
{
    array_for_each (segment, &packing->process->segments) {
        struct book_name pool = name_of(segment->pool);
        bool has_site = segment->site;
        struct carried_record head = {CARRIED_POOL_SEGMENT, .address = segment->address};

        if (segment->site)
            head = about_site(head.part, segment->site, head.address);
        carry_segment(&packing->carrier, segment, &pool, &has_site);
        if (send(packing, 0, head))
            return -1;
    }
    return 0;
}

static int send_addresses(struct packing *packing, enum address_table table)
{
    const uint64_t *value;

    map_for_each (value, address_table_of(&packing->process->virtual_memory, table)) {
        carry_number(&packing->carrier, table);
        carry_number(&packing->carrier, table == TABLE_IPC ? 0 : *value);
        if (send(packing, 0,
                 (struct carried_record){CARRIED_ADDRESS, .address = map_key_of(value)}))
            return -1;
    }
    return 0;
}

static int send_virtual(struct packing *packing)
{
    struct virtual_memory *memory = &packing->process->virtual_memory;
    struct mapping *mapping;
    struct handle *handle;

    carry_virtual(&packing->carrier, memory);
    if (send(packing, 0, (struct carried_record){CARRIED_VIRTUAL}))
        return -1;
    map_for_each (handle, &memory->handles) {
        carry_handle(&packing->carrier, handle);
        if (send(packing, 0,
                 (struct carried_record){CARRIED_HANDLE, .stack = handle->unmap_stack,
                                         .address = map_key_of(handle)}))
            return -1;
    }
    map_for_each (mapping, &memory->mappings) {
        carry_mapping(&packing->carrier, mapping);
        if (send(packing, 0,
                 (struct carried_record){CARRIED_MAPPING, .address = map_key_of(mapping)}))
            return -1;
    }
    for (enum address_table table = 0; table < ADDRESS_TABLE_COUNT; table++)
        if (send_addresses(packing, table))
            return -1;
    return 0;
}

int ledger_carry_process(struct ledger *ledger, uint32_t id, const struct sink *sink)
{
    struct packing packing = {ledger->processes.items[id - 1], sink};

    carrier_to_store(&packing.carrier, ledger->time);
    bool failed = send_steps(&packing) || send_figures(&packing) || send_sites(&packing) ||
                  send_blocks(&packing) || send_last_frees(&packing) || send_segments(&packing) ||
                  send_virtual(&packing);
    array_free(&packing.blocks);
    return failed ? -1 : 0;
}
