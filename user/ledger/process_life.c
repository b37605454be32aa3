/* The start and the end of a process, and what observers are told of it. */
#include "ledger/ledger_state.h"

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

int ledger_retire(const struct ledger *ledger, struct process *process, const struct record *end)
{
    struct steps *steps = &process->steps;

    ledger_follow_range(ledger, process);
    if ((ledger->range_is_over ? steps_stop(steps, ledger->time)
                               : steps_finish(steps, ledger->time)) ||
        handles_list_sites(process) || announce_ending(ledger, process) ||
        announce_blocks_left(ledger, process) ||
        (end && ledger_announce(ledger, &(struct event){end, process})))
        return -1;
    return process_retire(process);
}

int ledger_end_process(struct ledger *ledger, struct process *process, const struct record *record)
{
    process->ended = true;
    if (!ledger->options.forgets_ended)
        return ledger_retire(ledger, process, record);
    ledger->processes.items[process->id - 1] = NULL;
    process_free(process);
    return 0;
}

int ledger_add_process(struct ledger *ledger, const struct record *record)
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
