#include "ledger/ledger.h"

#include "base/error.h"

struct ledger {
    struct filter filter;
    struct device_set recorded_devices;
    const struct observer *observer;
    ARRAY(struct process *) processes;
    struct ledger_totals totals; /* without the live bytes, which the books have */
    uint64_t position, time;     /* of the record being pushed */
    uint64_t block_count;
    struct positions failed_frees; /* sorted only by ledger_finish() */
    const struct positions *skipped_frees;
    size_t next_skipped_free;
};

struct ledger *ledger_new(const struct ledger_options *options)
{
    struct ledger *ledger = calloc(1, sizeof(*ledger));

    if (!ledger) {
        fail_no_memory();
        return NULL;
    }
    if (!options)
        return ledger;
    if (options->filter)
        ledger->filter = *options->filter;
    ledger->skipped_frees = options->skipped_frees;
    ledger->observer = options->observer;
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    array_for_each (process, &ledger->processes)
        process_free(*process);
    array_free(&ledger->processes);
    array_free(&ledger->failed_frees.sorted);
    free(ledger);
}

static bool shows_layer(const struct ledger *ledger, const struct process *process,
                        enum layer layer)
{
    return process->visible && filter_has_layer(&ledger->filter, layer);
}

static bool shows_device(const struct ledger *ledger, int32_t device)
{
    return device_set_has(&ledger->recorded_devices, device) &&
           device_set_has(&ledger->filter.devices, device);
}

static int announce(const struct ledger *ledger, const struct event *event)
{
    if (!ledger->observer || (event->process && !event->process->visible))
        return 0;
    return ledger->observer->event(ledger->observer->context, event);
}

/* For the calls that a process makes, as opposed to what the recorder says about it. */
static int announce_call(struct ledger *ledger, const struct event *event)
{
    if (event->book ? !event->book->visible : !event->process->visible)
        return 0;
    ledger->totals.events++;
    return announce(ledger, event);
}

static int announce_stray(struct ledger *ledger, const struct process *process,
                          const struct record *record)
{
    enum layer layer = record->memory.layer;

    if (!shows_layer(ledger, process, layer) ||
        (layer_is_host_only(layer) && !shows_device(ledger, DEVICE_HOST)))
        return 0;
    return announce_call(ledger, &(struct event){record, process});
}

static struct book *ensure_book(const struct ledger *ledger, struct process *process,
                                enum layer layer, int32_t device)
{
    struct book *book = process_find_book(process, layer, device);

    if (book)
        return book;
    book = book_new(process, layer, device);
    if (!book)
        return NULL;
    if (array_push(&process->books, book)) {
        book_free(book);
        return NULL;
    }
    book->visible = shows_layer(ledger, process, layer) && shows_device(ledger, device);
    return book;
}

static struct site *ensure_site(struct ledger *ledger, struct process *process,
                                const struct memory_record *call)
{
    int32_t device = layer_is_host_only(call->layer) ? DEVICE_HOST : call->device;
    struct book *book = ensure_book(ledger, process, call->layer, device);

    if (!book)
        return NULL;
    ledger->totals.lost_stacks += book->visible && call->stack_lost;
    return book_site_of(book, call);
}

static int on_allocation(struct ledger *ledger, struct process *process,
                         const struct record *record)
{
    const struct memory_record *call = &record->memory;
    uint32_t open_step = process->steps.open.number;
    struct site *site = ensure_site(ledger, process, call);
    struct block *block = site ? map_ensure(&process->blocks[call->layer], call->address) : NULL;

    if (!block)
        return -1;
    if (block->site) {
        block->site->book->inconsistencies++;
        book_release(block, open_step);
    }
    *block = (struct block){
        .site = site,
        .id = ++ledger->block_count,
        .size = call->size,
        .time = record->time,
        .latest_step = process->steps.count,
    };
    if (book_allocate(block, open_step))
        return -1;
    return announce_call(ledger, &(struct event){record, process, site->book, block});
}

static int on_failed_allocation(struct ledger *ledger, struct process *process,
                                const struct record *record)
{
    struct site *site = ensure_site(ledger, process, &record->memory);

    if (!site)
        return -1;
    site->failed++;
    site->book->failed++;
    return announce_call(ledger, &(struct event){record, process, site->book});
}

static bool take_skipped_free(struct ledger *ledger)
{
    const struct positions *skipped = ledger->skipped_frees;

    if (!skipped || ledger->next_skipped_free == skipped->sorted.count ||
        skipped->sorted.items[ledger->next_skipped_free] != ledger->position)
        return false;
    ledger->next_skipped_free++;
    return true;
}

static int on_free(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct memory_record *call = &record->memory;
    const struct block *block = map_find(&process->blocks[call->layer], call->address);
    struct last_free *last = map_ensure(&process->last_frees, pack_pair(record->tid, call->layer));

    if (!last)
        return -1;
    *last = (struct last_free){
        .position = ledger->position,
        .address = call->address,
        .block = block ? *block : (struct block){0},
        .skipped = take_skipped_free(ledger),
    };
    if (last->skipped)
        return 0;
    if (!block) {
        process->strays[call->layer].unmatched++;
        return announce_stray(ledger, process, record);
    }
    struct book *book = block->site->book;
    book->frees++;
    book_release(block, process->steps.open.number);
    map_remove(&process->blocks[call->layer], call->address);
    return announce_call(ledger, &(struct event){record, process, book, &last->block});
}

static int take_back(struct process *process, enum layer layer, const struct last_free *last)
{
    if (!last->block.site) {
        process->strays[layer].unmatched--;
        return 0;
    }
    struct book *book = last->block.site->book;
    struct block *block = map_ensure(&process->blocks[layer], last->address);
    if (!block)
        return -1;
    book->frees--;
    if (block->site) {
        book->inconsistencies++; /* the address was handed out again in the meantime */
        return 0;
    }
    *block = last->block;
    book_restore(block, process->steps.open.number);
    return 0;
}

static int on_failed_free(struct ledger *ledger, struct process *process,
                          const struct record *record)
{
    const struct memory_record *call = &record->memory;
    uint64_t thread_key = pack_pair(record->tid, call->layer);
    const struct last_free *last = map_find(&process->last_frees, thread_key);

    if (last && last->address == call->address) {
        if (!last->skipped && (array_push(&ledger->failed_frees.sorted, last->position) ||
                               take_back(process, call->layer, last)))
            return -1;
        map_remove(&process->last_frees, thread_key);
    }

    const struct block *block = map_find(&process->blocks[call->layer], call->address);
    if (!block) {
        process->strays[call->layer].failed++;
        return announce_stray(ledger, process, record);
    }
    block->site->book->failed++;
    return announce_call(ledger, &(struct event){record, process, block->site->book});
}

static int announce_step_end(const struct ledger *ledger, const struct process *process,
                             const struct step *step)
{
    const struct observer *observer = ledger->observer;

    if (!step->number || !process->visible || !observer || !observer->step_ended)
        return 0;
    return observer->step_ended(observer->context, process, step, ledger->time);
}

static int on_mark(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct event event = {record, process};

    ledger->totals.unreadable_messages += process->visible && record->mark.unreadable;
    if (record->kind == RECORD_MARK)
        return announce_call(ledger, &event);
    if (starts_step(record)) {
        if (announce_step_end(ledger, process, &process->steps.open))
            return -1;
        steps_abandon(&process->steps);
    }
    if (steps_start_range(&process->steps, record, &event.range))
        return -1;
    return announce_call(ledger, &event);
}

static int on_range_end(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct step step = process->steps.open;
    struct event event = {record, process};

    if (!steps_end_range(&process->steps, record->tid, &event.range))
        return 0;
    if (event.range.step && announce_step_end(ledger, process, &step))
        return -1;
    return announce_call(ledger, &event);
}

static int compare_block_ids(const void *left, const void *right)
{
    const struct block *const *a = left, *const *b = right;

    return COMPARE((*a)->id, (*b)->id);
}

static int announce_blocks_left(const struct ledger *ledger, const struct process *process)
{
    const struct observer *observer = ledger->observer;
    ARRAY(const struct block *) left = {0};
    const struct block *block;
    int result = 0;

    if (!observer || !observer->block_left)
        return 0;
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        map_for_each (block, &process->blocks[layer])
            if (!result && block->site->book->visible)
                result = array_push(&left, block);
    array_sort(&left, compare_block_ids);
    for (size_t i = 0; i < left.count && !result; i++)
        result = observer->block_left(observer->context, left.items[i], map_key_of(left.items[i]),
                                      ledger->time);
    array_free(&left);
    return result;
}

static int retire(const struct ledger *ledger, struct process *process)
{
    if (announce_step_end(ledger, process, &process->steps.open) ||
        announce_blocks_left(ledger, process))
        return -1;
    return process_retire(process);
}

static int add_process(struct ledger *ledger, const struct record *record)
{
    struct process *process = process_new(record);

    if (!process)
        return -1;
    if (array_push(&ledger->processes, process)) {
        process_free(process);
        return -1;
    }
    process->visible = filter_has_process(&ledger->filter, process->pid, process->rank);
    return 0;
}

static int on_process_record(struct ledger *ledger, struct process *process,
                             const struct record *record)
{
    switch (record->kind) {
    case RECORD_ALLOC:
        return on_allocation(ledger, process, record);
    case RECORD_ALLOC_FAILED:
        return on_failed_allocation(ledger, process, record);
    case RECORD_FREE:
        return on_free(ledger, process, record);
    case RECORD_FREE_FAILED:
        return on_failed_free(ledger, process, record);
    case RECORD_MARK:
    case RECORD_RANGE_START:
        return on_mark(ledger, process, record);
    case RECORD_RANGE_END:
        return on_range_end(ledger, process, record);
    case RECORD_LAUNCH:
        process->launches++;
        return announce_call(ledger, &(struct event){record, process});
    case RECORD_RUNTIME_INIT:
    case RECORD_RUNTIME_FINALIZE:
        return announce_call(ledger, &(struct event){record, process});
    case RECORD_PROCESS_END:
        process->ended = true;
        return retire(ledger, process) ?: announce(ledger, &(struct event){record, process});
    default:
        return 0;
    }
}

int ledger_push(struct ledger *ledger, const struct record *record)
{
    bool has_process = record->process && record->process <= ledger->processes.count;
    struct process *process = has_process ? ledger->processes.items[record->process - 1] : NULL;

    ledger->position++;
    ledger->time = record->time;
    switch (record->kind) {
    case RECORD_START:
        ledger->recorded_devices = record->start->devices;
        return 0;
    case RECORD_PROCESS:
        return add_process(ledger, record);
    case RECORD_LOSS:
        if (!process || process->visible)
            ledger->totals.lost_events += record->loss.events;
        return announce(ledger, &(struct event){record, process});
    case RECORD_GAP:
        return announce(ledger, &(struct event){record});
    default:
        return process ? on_process_record(ledger, process, record) : 0;
    }
}

static int book_strays(struct ledger *ledger, struct process *process, enum layer layer)
{
    struct strays *strays = &process->strays[layer];

    if (!strays->unmatched && !strays->failed)
        return 0;
    struct book *book = ensure_book(ledger, process, layer, process_stray_device(process, layer));
    if (!book)
        return -1;
    book->unmatched_frees += strays->unmatched;
    book->failed += strays->failed;
    strays->book = book;
    /* They were counted as events while their device was still unknown. */
    if (!book->visible && shows_layer(ledger, process, layer) && !layer_is_host_only(layer))
        ledger->totals.events -= strays->unmatched + strays->failed;
    return 0;
}

static int compare_positions(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

int ledger_finish(struct ledger *ledger)
{
    array_for_each (process, &ledger->processes) {
        if (retire(ledger, *process))
            return -1;
        for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
            if (book_strays(ledger, *process, layer))
                return -1;
        array_for_each (book, &(*process)->books)
            book_settle(*book);
    }
    array_sort(&ledger->failed_frees.sorted, compare_positions);
    return 0;
}

static void add_live_bytes(struct ledger_totals *totals, const struct book *book)
{
    if (!book->visible || (book->layer != LAYER_HAL && book->layer != LAYER_TORCH_CPU))
        return;
    if (book->device == DEVICE_HOST)
        totals->live_host_bytes += book->live_bytes;
    else
        totals->live_device_bytes += book->live_bytes;
}

struct ledger_totals ledger_totals(const struct ledger *ledger)
{
    struct ledger_totals totals = ledger->totals;

    array_for_each (process, &ledger->processes)
        if (!(*process)->ended)
            array_for_each (book, &(*process)->books)
                add_live_bytes(&totals, *book);
    return totals;
}

uint32_t ledger_process_count(const struct ledger *ledger)
{
    return (uint32_t)ledger->processes.count;
}

const struct process *ledger_process(const struct ledger *ledger, uint32_t id)
{
    return ledger->processes.items[id - 1];
}

const struct positions *ledger_failed_frees(const struct ledger *ledger)
{
    return &ledger->failed_frees;
}
