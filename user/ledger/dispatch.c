/* Hands each record to the code that books it. */
#include "capture/dictionary.h"
#include "capture/facts.h"
#include "ledger/ledger_state.h"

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
    ledger_follow_range(ledger, process);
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
        return ledger_end_process(ledger, process, record);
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
        return ledger_add_process(ledger, record);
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
        return ledger_add_process(ledger, record);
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
