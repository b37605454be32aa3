#include "analysis/moment.h"

#include "analysis/oom.h"
#include "base/error.h"
#include "base/units.h"
#include "capture/facts.h"
#include "ledger/carry.h"

struct visiting {
    const struct summary *summary;
    const struct moment_visitor *visitor;
    struct moment moment; /* an OOM has become its time */
    bool time_has_passed;
    struct map allocations; /* that the filter chose, by the summary's book */
};

const char *moment_name(struct moment moment)
{
    switch (moment.kind) {
    case MOMENT_PEAK:
        return "peak";
    case MOMENT_OOM:
        return "oom";
    case MOMENT_TIME:
        return "time";
    case MOMENT_LAST_ALLOCATION:
        return "last allocation";
    default:
        return "end";
    }
}

bool summary_has_times(const struct summary *summary)
{
    return !dictionary_fact(&summary->dictionary, 0, FACT_NO_TIMES);
}

struct moment moment_for(const struct summary *summary, struct moment moment,
                         const struct book *book)
{
    bool is_idle = book->allocations && book->allocations == book->dropped_allocations;

    if (is_idle && (moment.kind == MOMENT_PEAK || moment.kind == MOMENT_BEFORE_TEARDOWN))
        return (struct moment){MOMENT_END};
    if (moment.kind != MOMENT_BEFORE_TEARDOWN)
        return moment;
    bool exited = book->process->ended && !dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN) &&
                  !summary->options.filter.to.text;
    bool torn_down = book->allocations && (exited || !book->live_blocks);
    return (struct moment){torn_down ? MOMENT_LAST_ALLOCATION : MOMENT_END};
}

static bool is_wanted(const struct visiting *visiting, const struct book *original)
{
    return original && (original->visible || visiting->visitor->ignores_filter);
}

static int visit_process(const struct visiting *visiting, const struct process *process,
                         enum moment_kind kind, uint64_t time)
{
    if (process->ended)
        return 0;
    array_for_each (book, &process->books) {
        const struct book *original = replay_original_book(visiting->summary, *book);

        if (is_wanted(visiting, original) &&
            moment_for(visiting->summary, visiting->moment, original).kind == kind &&
            visiting->visitor->visit(visiting->visitor->observer.context, *book, time))
            return -1;
    }
    return 0;
}

static int visit_all(const struct visiting *visiting, const struct ledger *ledger,
                     enum moment_kind kind, uint64_t time)
{
    for (uint32_t id = 1; id <= ledger_process_count(ledger); id++)
        if (visit_process(visiting, ledger_process(ledger, id), kind, time))
            return -1;
    return 0;
}

static int before_record(void *context, const struct ledger *ledger, const struct record *record)
{
    struct visiting *visiting = context;
    uint64_t time = visiting->moment.time;

    if (visiting->moment.kind == MOMENT_TIME) {
        if (visiting->time_has_passed || (record && record->time <= time))
            return 0;
        visiting->time_has_passed = true;
        return visit_all(visiting, ledger, MOMENT_TIME, time);
    }
    if (!record)
        return visit_all(visiting, ledger, MOMENT_END, replay_end_time(visiting->summary));
    if (record->kind != RECORD_PROCESS_END || !record->process)
        return 0;
    return visit_process(visiting, ledger_process(ledger, record->process), MOMENT_END,
                         record->time);
}

static int on_allocation(struct visiting *visiting, const struct block *block)
{
    const struct summary *summary = visiting->summary;
    const struct book *book = block->site->book, *original = replay_original_book(summary, book);

    if (!is_wanted(visiting, original))
        return 0;
    enum moment_kind kind = moment_for(summary, visiting->moment, original).kind;
    bool is_now = kind == MOMENT_PEAK && block->id == original->peak_block;
    if (kind == MOMENT_LAST_ALLOCATION && replay_shows_block(summary, block)) {
        uint64_t *count = map_ensure(&visiting->allocations, (uintptr_t)original);

        if (!count)
            return -1;
        is_now = ++*count == original->allocations - original->dropped_allocations;
    }
    return is_now ? visiting->visitor->visit(visiting->visitor->observer.context, book, block->time)
                  : 0;
}

static int on_event(void *context, const struct event *event)
{
    const struct observer *observer = &((const struct visiting *)context)->visitor->observer;

    if (observer->event && observer->event(observer->context, event))
        return -1;
    return event->record->kind == RECORD_ALLOC && event->block
               ? on_allocation(context, event->block)
               : 0;
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    const struct observer *observer = &((const struct visiting *)context)->visitor->observer;

    return observer->step_ended ? observer->step_ended(observer->context, process, step, time) : 0;
}

static int check_time(const struct summary *summary, uint64_t time)
{
    if (!summary_has_times(summary))
        return fail("the imported file has no times; use --at peak, oom or end");
    if (time > summary->duration_ns)
        return fail("--at %s is after the capture's end, at %s; times count from its start",
                    label_duration(time).text, label_duration(summary->duration_ns).text);
    if (time < ledger_dropped(summary->ledger)->until)
        return fail("--at %s is among the events that were dropped; those from %s on are kept",
                    label_duration(time).text,
                    label_duration(ledger_dropped(summary->ledger)->until).text);
    return time > replay_end_time(summary) ? fail("--at is later than --to; leave one out") : 0;
}

int moment_visit(const struct summary *summary, struct moment moment,
                 const struct moment_visitor *visitor)
{
    if (moment.kind == MOMENT_TIME && check_time(summary, moment.time))
        return -1;
    if (moment.kind == MOMENT_OOM) {
        const struct post_mortem *oom = oom_numbered(summary, moment.oom);

        if (!oom)
            return -1;
        moment = (struct moment){MOMENT_TIME, .time = oom->request.failed_at};
    }

    struct visiting visiting = {summary, visitor, moment, .allocations = MAP_OF(uint64_t)};
    struct replay replay = {{on_event, on_step_ended, .context = &visiting}, before_record};
    int result = replay_run(summary, &replay);
    map_clear(&visiting.allocations);
    return result;
}
