/* Anonymous mappings, which can be unmapped in any part. */
#include "ledger/ledger_state.h"

static int put_part(struct process *process, struct block part, uint64_t address, uint64_t size)
{
    struct block *placed;

    part.size = size;
    part.requested = 0;
    return size ? blocks_put(process, address, &part, &placed) : 0;
}

/* Takes what lies from `low` to `high` out of a block, and gives it as `part`. */
static int cut(struct ledger *ledger, struct process *process, const struct record *cause,
               const struct block *block, uint64_t high, struct placed_block *part)
{
    struct block whole = *block;
    struct book *book = whole.site->book;
    uint64_t start = block_address(block), low = MAX(start, cause->memory.address);
    uint64_t head = low - start;
    uint64_t tail = end_of(start, whole.size) > high ? whole.size - (high - start) : 0;
    uint8_t parts_left = (head > 0) + (tail > 0);

    *part = (struct placed_block){low, whole};
    part->block.size -= head + tail;
    blocks_remove(process, book->layer, FORM_MAPPED, start);
    if (put_part(process, whole, start, head) || put_part(process, whole, high, tail) ||
        book_release(&part->block, &process->steps.open))
        return -1;
    book_count_parts(&whole, parts_left);
    if (!parts_left)
        ledger_count_free(process, &whole);

    struct record record = free_record_of(cause, &part->block);
    struct event event = {&record, process, book, &part->block, .parts_left = parts_left};
    return ledger_announce_call(ledger, &event, whole.chosen);
}

int pages_clear(struct ledger *ledger, struct process *process, const struct record *record,
                struct last_unmap *undo)
{
    const struct memory_record *call = &record->memory;
    uint64_t high = end_of(call->address, call->size);
    struct placed_block part;
    struct block *block;

    while (high > call->address) {
        if (blocks_last(process, call->layer, FORM_MAPPED, call->address, high, &block))
            return -1;
        if (!block)
            break;
        if (cut(ledger, process, record, block, high, &part) ||
            (undo && array_push(&undo->parts, part)))
            return -1;
    }
    return 0;
}

/* Pages of no known block are a file's or older than the attach, and count as nothing. */
int ledger_on_unmap(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct last_unmap *last = map_ensure(&process->last_unmaps, record->tid);

    if (!last)
        return -1;
    last->position = ledger->position;
    last->address = record->memory.address;
    last->parts.count = 0;
    return ledger_skips_free(ledger) ? 0 : pages_clear(ledger, process, record, last);
}

/* Joins the part to what is left of its mapping at `address`, if that touches it. */
static bool absorb(struct process *process, struct placed_block *joined, struct block *neighbour)
{
    if (!neighbour || neighbour->id != joined->block.id)
        return false;
    joined->address = MIN(joined->address, block_address(neighbour));
    joined->block.size += neighbour->size;
    blocks_remove(process, neighbour->site->book->layer, FORM_MAPPED, block_address(neighbour));
    return true;
}

static int restore(struct process *process, const struct placed_block *part)
{
    struct book *book = part->block.site->book;
    uint64_t low = part->address, high = end_of(low, part->block.size);
    struct placed_block joined = *part;
    struct block *other;

    if (blocks_last(process, book->layer, FORM_MAPPED, low, high, &other))
        return -1;
    if (other) {
        book->inconsistencies++; /* the pages were handed out again in the meantime */
        return 0;
    }
    int parts =
        absorb(process, &joined, map_find(&process->blocks[book->layer][FORM_MAPPED], high));
    if (blocks_last(process, book->layer, FORM_MAPPED, low - 1, low, &other))
        return -1;
    parts += absorb(process, &joined, other);
    book_count_parts(&part->block, -parts);
    book->frees -= !parts && part->block.chosen;
    return blocks_put(process, joined.address, &joined.block, &other)
               ?: book_restore(&part->block, &process->steps.open);
}

int pages_take_back(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct last_unmap *last = map_find(&process->last_unmaps, record->tid);

    if (!last || last->address != record->memory.address || !last->parts.count)
        return 0;
    while (last->parts.count)
        if (restore(process, &last->parts.items[--last->parts.count]))
            return -1;
    return ledger_note_failed_free(ledger, last->position);
}

int ledger_on_failed_unmap(struct ledger *ledger, struct process *process,
                           const struct record *record)
{
    const struct memory_record *call = &record->memory;
    struct block *block;

    if (pages_take_back(ledger, process, record) ||
        blocks_last(process, call->layer, FORM_MAPPED, call->address,
                    end_of(call->address, call->size), &block))
        return -1;
    if (!block || !process->steps.open.chosen || !call->status)
        return 0;
    block->site->book->failed++;
    return ledger_announce_call(ledger, &(struct event){record, process, block->site->book}, true);
}
