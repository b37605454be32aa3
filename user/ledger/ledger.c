#include "base/error.h"
#include "ledger/ledger_state.h"

struct ledger *ledger_new(const struct ledger_options *options)
{
    static const struct filter everything;
    struct ledger *ledger = calloc(1, sizeof(*ledger));

    if (!ledger) {
        fail_no_memory();
        return NULL;
    }
    if (options)
        ledger->options = *options;
    if (!ledger->options.filter)
        ledger->options.filter = &everything;
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    array_for_each (process, &ledger->processes)
        process_free(*process);
    array_free(&ledger->processes);
    array_free(&ledger->python_lost);
    array_free(&ledger->failed_frees.sorted);
    free(ledger);
}

int ledger_announce(const struct ledger *ledger, const struct event *event)
{
    const struct observer *observer = ledger->options.observer;

    if (!observer || (event->process && !event->process->visible))
        return 0;
    return observer->event(observer->context, event);
}

int ledger_announce_call(struct ledger *ledger, const struct event *event, bool chosen)
{
    if (!chosen || (event->book ? !event->book->visible : !event->process->visible))
        return 0;
    ledger->totals.events++;
    return ledger_announce(ledger, event);
}

static int announce_step_end(void *context, const struct step *step, uint64_t time)
{
    const struct process *process = context;
    const struct observer *observer = process->observer;

    if (!process->visible || steps_are_windows(&process->steps) || !observer ||
        !observer->step_ended)
        return 0;
    return observer->step_ended(observer->context, process, step, time);
}

static int compare_block_ids(const void *left, const void *right)
{
    const struct block *const *a = left, *const *b = right;

    return COMPARE((*a)->id, (*b)->id);
}

static int announce_blocks_left(const struct ledger *ledger, const struct process *process)
{
    const struct observer *observer = ledger->options.observer;
    ARRAY(const struct block *) left = {0};
    const struct block *block;
    int result = 0;

    if (!observer || !observer->block_left)
        return 0;
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        map_for_each (block, &process->blocks[layer][FORM_PLAIN])
            if (!result && block->site->book->visible && block_is_chosen(block))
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
    if (steps_finish(&process->steps, ledger->time) || announce_blocks_left(ledger, process))
        return -1;
    return process_retire(process);
}

static int add_process(struct ledger *ledger, const struct record *record)
{
    const struct step_plans *plans = ledger->options.plans;
    const struct filter *filter = ledger->options.filter;
    struct process *process = process_new(record);

    if (!process)
        return -1;
    if (array_push(&ledger->processes, process)) {
        process_free(process);
        return -1;
    }
    process->visible = filter_has_process(filter, process->pid, process->rank);
    process->observer = ledger->options.observer;
    bool has_plan = plans && process->id <= plans->by_process.count;
    steps_init(&process->steps, record, has_plan ? &plans->by_process.items[process->id - 1] : NULL,
               &filter->steps, (struct step_listener){announce_step_end, process});
    return 0;
}

static int on_process_record(struct ledger *ledger, struct process *process,
                             const struct record *record)
{
    if (steps_advance(&process->steps, record, ledger->position))
        return -1;
    switch (record->kind) {
    case RECORD_ALLOC:
        return ledger_on_allocation(ledger, process, record);
    case RECORD_ALLOC_FAILED:
        return ledger_on_failed_allocation(ledger, process, record);
    case RECORD_FREE:
        return ledger_on_free(ledger, process, record);
    case RECORD_FREE_FAILED:
        return ledger_on_failed_free(ledger, process, record);
    case RECORD_MARK:
    case RECORD_RANGE_START:
        return ledger_on_mark(ledger, process, record);
    case RECORD_RANGE_END:
        return ledger_on_range_end(ledger, process, record);
    case RECORD_LAUNCH:
        process->launches++;
        return ledger_announce_call(ledger, &(struct event){record, process},
                                    process->steps.open.chosen);
    case RECORD_RUNTIME_INIT:
    case RECORD_RUNTIME_FINALIZE:
        return ledger_announce_call(ledger, &(struct event){record, process},
                                    process->steps.open.chosen);
    case RECORD_PYTHON_SAMPLE:
        return ledger_announce(ledger, &(struct event){record, process});
    case RECORD_PROCESS_END:
        process->ended = true;
        return retire(ledger, process) ?: ledger_announce(ledger, &(struct event){record, process});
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
    case RECORD_STACK:
        return array_push(&ledger->python_lost, record->stack.python == PYTHON_LOST);
    case RECORD_LOSS:
        if (!process || process->visible)
            ledger->totals.lost_events += record->loss.events;
        return ledger_announce(ledger, &(struct event){record, process});
    case RECORD_GAP:
        return ledger_announce(ledger, &(struct event){record});
    default:
        return process && !process->ended ? on_process_record(ledger, process, record) : 0;
    }
}

static int compare_positions(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

int ledger_finish(struct ledger *ledger)
{
    array_for_each (process, &ledger->processes) {
        if (!(*process)->ended && retire(ledger, *process))
            return -1;
        for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
            if (ledger_book_strays(ledger, *process, layer))
                return -1;
        array_for_each (book, &(*process)->books)
            if (book_settle(*book))
                return -1;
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
