#include "rolling/fold.h"

#include "analysis/passes.h"
#include "analysis/site_trace_state.h"
#include "base/error.h"
#include "base/sorted.h"
#include "capture/reader.h"
#include "rolling/keepsakes.h"

struct fold {
    struct summary *summary; /* of its first pass alone */
    const atomic_bool *abandoned;
    struct keepsakes keepsakes;
    struct ledger *ledger;
    struct tracer *by_steps, *by_time;
    struct observer observer;
};

static int check_wanted(const struct fold *fold)
{
    return *fold->abandoned ? fail("the cut was abandoned") : 0;
}

static int on_first_pass(void *context, const struct record *record)
{
    struct fold *fold = context;
    struct dropped *dropped = &fold->keepsakes.dropped;

    if (record->kind == RECORD_OOM) {
        const keepsake_list *process = &fold->keepsakes.by_process.items[record->process - 1];

        dropped->last_oom_time = record->oom.failed_at;
        dropped->last_oom_size = record->oom.size;
        dropped->last_oom_pid = process->count ? process->items->record.new_process.pid : 0;
    }
    return check_wanted(fold) ?: keepsakes_take(&fold->keepsakes, record);
}

static int on_event(void *context, const struct event *event)
{
    const struct fold *fold = context;

    return site_tracer.observer.event(fold->by_steps, event)
               ?: site_tracer.observer.event(fold->by_time, event);
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    return site_tracer.observer.step_ended(((struct fold *)context)->by_steps, process, step, time);
}

static int on_booking(void *context, const struct record *record)
{
    const struct fold *fold = context;

    if (check_wanted(fold) || ledger_push(fold->ledger, record))
        return -1;
    if (record->kind != RECORD_CARRIED)
        return 0;
    return tracer_take_carried(fold->by_steps, fold->ledger, record)
               ?: tracer_take_carried(fold->by_time, fold->ledger, record);
}

static void close_books(struct fold *fold)
{
    ledger_free(fold->ledger);
    if (fold->by_steps)
        site_tracer.free(fold->by_steps);
    if (fold->by_time)
        site_tracer.free(fold->by_time);
}

static int book(struct fold *fold)
{
    struct summary *summary = fold->summary;
    uint64_t length = summary->length;

    close_books(fold);
    fold->ledger = ledger_new(&(struct ledger_options){.skipped_frees = &summary->failed_frees,
                                                       .observer = &fold->observer,
                                                       .plans = &summary->plans});
    fold->by_steps = site_tracer.start(summary);
    fold->by_time = site_tracer.start(summary);
    if (!fold->ledger || !fold->by_steps || !fold->by_time)
        return -1;
    fold->by_steps->clock = CLOCK_OPEN_STEPS;
    fold->by_time->clock = CLOCK_OPEN_TIME;
    return capture_read(summary->path, summary->fd, &length, &(struct sink){on_booking, fold},
                        NULL);
}

static int correct_for_failed_frees(struct fold *fold)
{
    struct positions *failed = &fold->summary->failed_frees;

    array_for_each (position, &ledger_failed_frees(fold->ledger)->sorted)
        if (array_push(&failed->sorted, *position))
            return -1;
    array_sort(&failed->sorted, compare_uint64);
    return failed->sorted.count ? book(fold) : 0;
}

/* The loop's last turn so far is not its last. */
static void leave_loops_open(struct step_plans *plans)
{
    array_for_each (plan, &plans->by_process)
        plan->anchor.last_position = UINT64_MAX;
}

static int push_process(struct fold *fold, const struct process *process, const struct sink *sink)
{
    struct carrier carrier;

    carry_activity(carrier_to_store(&carrier, fold->summary->duration_ns),
                   &fold->summary->activities.items[process->id - 1]);
    if (check_wanted(fold) ||
        carrier_push(&carrier, sink, process->id, 0, (struct carried_record){CARRIED_ACTIVITY}) ||
        ledger_carry_process(fold->ledger, process->id, sink))
        return -1;
    return tracer_carry_process(fold->by_steps, process, sink)
               ?: tracer_carry_process(fold->by_time, process, sink);
}

static int push_run(const struct fold *fold, const struct sink *sink)
{
    const struct dropped *own = &fold->keepsakes.dropped;
    struct dropped all = *ledger_dropped(fold->ledger);
    struct ledger_totals totals = ledger_totals(fold->ledger);
    struct carrier carrier;

    all.events += totals.events;
    all.notices += own->notices;
    all.processes += own->processes;
    all.lost_events += own->lost_events;
    all.lost_stacks = totals.lost_stacks;
    all.unreadable_messages = totals.unreadable_messages;
    all.has_blind_spots |= own->has_blind_spots;
    for (uint32_t id = 1; id <= ledger_process_count(fold->ledger); id++) {
        const struct process *process = ledger_process(fold->ledger, id);

        all.ooms += process->oom_count - process->dropped_ooms;
        all.oom_kills += process->oom_killed && process->ended;
    }
    if (own->last_oom_pid) {
        all.last_oom_time = own->last_oom_time;
        all.last_oom_size = own->last_oom_size;
        all.last_oom_pid = own->last_oom_pid;
    }
    carry_dropped(carrier_to_store(&carrier, fold->summary->duration_ns), &all);
    return carrier_push(&carrier, sink, 0, 0, (struct carried_record){CARRIED_RUN});
}

static int run(struct fold *fold, const struct sink *sink)
{
    if (passes_survey(fold->summary, &(struct sink){on_first_pass, fold}))
        return -1;
    leave_loops_open(&fold->summary->plans);
    if (book(fold) || correct_for_failed_frees(fold) ||
        keepsakes_push(&fold->keepsakes, fold->summary->duration_ns, sink))
        return -1;
    for (uint32_t id = 1; id <= ledger_process_count(fold->ledger); id++) {
        const struct process *process = ledger_process(fold->ledger, id);

        if (!process->ended && push_process(fold, process, sink))
            return -1;
    }
    return push_run(fold, sink);
}

int fold_segment(const char *path, int fd, uint64_t length, const atomic_bool *abandoned,
                 const struct sink *sink)
{
    struct fold fold = {summary_new(path, fd, NULL), abandoned};

    if (!fold.summary)
        return -1;
    fold.summary->length = length;
    fold.observer = (struct observer){on_event, on_step_ended, .context = &fold};
    int result = run(&fold, sink);
    close_books(&fold);
    keepsakes_free(&fold.keepsakes);
    summary_free(fold.summary);
    return result;
}
