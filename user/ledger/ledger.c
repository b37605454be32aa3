#include "base/error.h"
#include "capture/dictionary.h"
#include "capture/facts.h"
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
        if (*process)
            process_free(*process);
    array_free(&ledger->processes);
    array_free(&ledger->python_lost);
    array_free(&ledger->failed_frees.sorted);
    free(ledger);
}

int ledger_announce(const struct ledger *ledger, const struct event *event)
{
    const struct observer *observer = ledger->options.observer;

    if (!observer || !observer->event || (event->process && !event->process->visible))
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

typedef ARRAY(const struct block *) block_list;

static int compare_block_ids(const void *left, const void *right)
{
    const struct block *const *a = left, *const *b = right;

    return COMPARE((*a)->id, (*b)->id) ?: COMPARE(block_address(*a), block_address(*b));
}

static int list_shown_block(void *context, const struct block *block)
{
    block_list *list = context;

    return block->site->book->visible && block->chosen ? array_push(list, block) : 0;
}

static int announce_blocks_left(const struct ledger *ledger, const struct process *process)
{
    const struct observer *observer = ledger->options.observer;
    block_list left = {0};

    if (!observer || !observer->block_left)
        return 0;
    int result = process_walk_blocks(process, list_shown_block, &left);
    array_sort(&left, compare_block_ids);
    for (size_t i = 0; i < left.count && !result; i++)
        result = observer->block_left(observer->context, left.items[i],
                                      block_address(left.items[i]), ledger->time);
    array_free(&left);
    return result;
}

static int announce_ending(const struct ledger *ledger, const struct process *process)
{
    const struct observer *observer = ledger->options.observer;

    if (!observer || !observer->process_ending || !process->visible)
        return 0;
    return observer->process_ending(observer->context, process, ledger->time);
}

static void follow_range(const struct ledger *ledger, struct process *process)
{
    if (process->steps.out_of_range && ledger->time >= ledger->options.filter->from.time)
        steps_set_in_range(&process->steps, true);
}

/* `end` is the process's last record, or NULL if the stream has ended first. */
static int retire(const struct ledger *ledger, struct process *process, const struct record *end)
{
    struct steps *steps = &process->steps;

    follow_range(ledger, process);
    if ((ledger->range_is_over ? steps_stop(steps, ledger->time)
                               : steps_finish(steps, ledger->time)) ||
        handles_list_sites(process) || announce_ending(ledger, process) ||
        announce_blocks_left(ledger, process) ||
        (end && ledger_announce(ledger, &(struct event){end, process})))
        return -1;
    return process_retire(process);
}

static int end_process(struct ledger *ledger, struct process *process, const struct record *record)
{
    process->ended = true;
    if (!ledger->options.forgets_ended)
        return retire(ledger, process, record);
    ledger->processes.items[process->id - 1] = NULL;
    process_free(process);
    return 0;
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
    process->visible =
        !ledger->range_is_over && filter_has_process(filter, process->pid, process->rank);
    process->observer = ledger->options.observer;
    bool has_plan = plans && process->id <= plans->by_process.count;
    steps_init(&process->steps, record, has_plan ? &plans->by_process.items[process->id - 1] : NULL,
               &filter->steps, (struct step_listener){announce_step_end, process});
    steps_set_in_range(&process->steps, filter_has_time(filter, record->time));
    return 0;
}

/* Records that change no book. */
static int pass_on(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct event event = {record, process};

    process->launches += record->kind == RECORD_LAUNCH;
    switch (record->kind) {
    case RECORD_LAUNCH:
    case RECORD_API_CALL:
    case RECORD_OPERATOR_START:
    case RECORD_OPERATOR_END:
    case RECORD_RUNTIME_INIT:
    case RECORD_RUNTIME_FINALIZE:
        return ledger_announce_call(ledger, &event, process->steps.open.chosen);
    case RECORD_PYTHON_SAMPLE:
    case RECORD_PROCESS_SAMPLE:
    case RECORD_REGION:
        return ledger_announce(ledger, &event);
    default:
        return 0;
    }
}

static int on_process_record(struct ledger *ledger, struct process *process,
                             const struct record *record)
{
    if (steps_advance(&process->steps, record, ledger->position))
        return -1;
    follow_range(ledger, process);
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
    case RECORD_REUSABLE:
        return ledger_on_reusable(ledger, process, record);
    case RECORD_VIRTUAL:
        return ledger_on_virtual(ledger, process, record);
    case RECORD_ACCESS:
        return ledger_on_access(ledger, process, record);
    case RECORD_OOM:
        return ledger_on_oom(ledger, process, record);
    case RECORD_DEVICE_MEMORY:
        return ledger_on_device_memory(ledger, process, record);
    case RECORD_SCAN:
        return ledger_on_scan(ledger, process, record);
    case RECORD_UNREACHABLE:
        return ledger_on_unreachable(ledger, process, record);
    case RECORD_CARRIED:
        return ledger_on_carried(ledger, process, record);
    case RECORD_FACT:
        if (ledger->has_one_host || process->host || strcmp(record->fact.key, FACT_HOST) != 0)
            return 0;
        return keep_text(&process->host, record->fact.value);
    case RECORD_PROCESS_END:
        return end_process(ledger, process, record);
    default:
        return pass_on(ledger, process, record);
    }
}

/* The kernel's word can come after the process's end. */
static int on_oom_kill(const struct ledger *ledger, struct process *process,
                       const struct record *record)
{
    process->oom_killed = true;
    process->oom_kill_time = record->time;
    return ledger_announce(ledger, &(struct event){record, process});
}

static int on_loss(struct ledger *ledger, const struct process *process,
                   const struct record *record)
{
    if (!process || process->visible)
        ledger->totals.lost_events += record->loss.events;
    return ledger_announce(ledger, &(struct event){record, process});
}

/* The books stand as they were at --to, but a later record can still tell about them. */
static int push_after_range(struct ledger *ledger, struct process *process,
                            const struct record *record)
{
    ledger->time = ledger->options.filter->to.time;
    ledger->range_is_over = true;
    if (record->kind == RECORD_PROCESS)
        return add_process(ledger, record);
    if (is_carried(record, CARRIED_RUN))
        return ledger_on_carried(ledger, NULL, record);
    if (record->kind == RECORD_LOSS && record->loss.since <= ledger->time)
        return on_loss(ledger, process, record);
    if (!process || process->ended)
        return 0;
    switch (record->kind) {
    case RECORD_ALLOC:
        return ledger_note_later_call(process, record);
    case RECORD_FREE:
        ledger_forget_free(process, record);
        return ledger_note_later_call(process, record);
    case RECORD_FREE_FAILED:
        return ledger_take_back_free(ledger, process, record)
                   ?: ledger_note_later_call(process, record);
    case RECORD_SCAN:
        return ledger_on_scan(ledger, process, record);
    case RECORD_UNREACHABLE:
        return ledger_on_unreachable(ledger, process, record);
    default:
        return 0;
    }
}

int ledger_push(struct ledger *ledger, const struct record *record)
{
    bool has_process = record->process && record->process <= ledger->processes.count;
    struct process *process = has_process ? ledger->processes.items[record->process - 1] : NULL;

    ledger->position++;
    if (record->time > filter_end_time(ledger->options.filter) && record->kind != RECORD_START)
        return push_after_range(ledger, process, record);
    ledger->time = record->time;
    switch (record->kind) {
    case RECORD_START:
        ledger->recorded_devices = record->start->devices;
        ledger->has_one_host = record->start->host;
        return 0;
    case RECORD_PROCESS:
        return add_process(ledger, record);
    case RECORD_STACK:
        return array_push(&ledger->python_lost, record->stack.python == PYTHON_LOST);
    case RECORD_LOSS:
        return on_loss(ledger, process, record);
    case RECORD_GAP:
    case RECORD_MARKER:
    case RECORD_SYSTEM_SAMPLE:
        return ledger_announce(ledger, &(struct event){record});
    case RECORD_OOM_KILL:
        return process ? on_oom_kill(ledger, process, record) : 0;
    default:
        if (is_carried(record, CARRIED_RUN))
            return ledger_on_carried(ledger, NULL, record);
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
        if (!(*process)->ended && retire(ledger, *process, NULL))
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
        if (*process && !(*process)->ended)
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
