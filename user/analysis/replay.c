#include "analysis/replay.h"

#include "base/error.h"
#include "capture/reader.h"

struct run {
    const struct replay *replay;
    struct ledger *ledger;
    uint64_t end_time;
    bool is_cut;
};

static int on_event(void *context, const struct event *event)
{
    const struct observer *observer = &((const struct run *)context)->replay->observer;

    return observer->event ? observer->event(observer->context, event) : 0;
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    const struct run *run = context;
    const struct observer *observer = &run->replay->observer;

    if (run->is_cut || process->step_is_range || !observer->step_ended)
        return 0;
    return observer->step_ended(observer->context, process, step, time);
}

static int on_block_left(void *context, const struct block *block, uint64_t address, uint64_t time)
{
    const struct observer *observer = &((const struct run *)context)->replay->observer;

    return observer->block_left(observer->context, block, address, time);
}

static int announce(const struct run *run, const struct record *record)
{
    const struct replay *replay = run->replay;

    return replay->before ? replay->before(replay->observer.context, run->ledger, record) : 0;
}

static int push(void *context, const struct record *record)
{
    struct run *run = context;

    run->is_cut = record->time > run->end_time;
    return run->is_cut ? 0 : announce(run, record) ?: ledger_push(run->ledger, record);
}

int replay_run(const struct summary *summary, const struct replay *replay)
{
    struct run run = {replay, .end_time = replay_end_time(summary)};
    struct observer observer = {on_event, on_step_ended,
                                replay->observer.block_left ? on_block_left : NULL, &run};
    uint64_t length = summary->length;

    run.ledger = ledger_new(&(struct ledger_options){
        .skipped_frees = &summary->failed_frees,
        .observer = &observer,
        .plans = &summary->plans,
    });
    if (!run.ledger)
        return -1;
    int result =
        capture_read(summary->path, summary->fd, &length, &(struct sink){push, &run}, NULL);
    if (!result && length != summary->length)
        result = fail("%s changed while it was being read; try again on a copy", summary->path);
    if (!result)
        result = announce(&run, NULL) ?: ledger_finish(run.ledger);
    ledger_free(run.ledger);
    return result;
}

const struct book *replay_original_book(const struct summary *summary, const struct book *book)
{
    return process_find_book(ledger_process(summary->ledger, book->process->id), book->layer,
                             book->device);
}

const struct site *replay_original_site(const struct summary *summary, const struct site *site)
{
    const struct book *book = replay_original_book(summary, site->book);
    struct site *const *original =
        map_find(&book->site_by_stack, site_key(site->stack, site->unsampled));

    return *original;
}

bool replay_shows_book(const struct summary *summary, const struct book *book)
{
    const struct book *original = replay_original_book(summary, book);

    return original && original->visible;
}

bool replay_shows_block(const struct summary *summary, const struct block *block)
{
    const struct filter *filter = &summary->options.filter;

    if (!filter_has_time(filter, block->time))
        return false;
    return !filter->steps.spans.count ||
           (block->step_row &&
            step_choice_count(&filter->steps, block->latest_step, block->latest_step));
}

uint64_t replay_end_time(const struct summary *summary)
{
    return MIN(summary->duration_ns, filter_end_time(&summary->options.filter));
}

uint32_t block_step(const struct block *block)
{
    bool in_step = block->step_row && !steps_are_windows(&block->site->book->process->steps);

    return in_step ? block->latest_step : 0;
}

uint32_t open_step_of(const struct process *process)
{
    return steps_are_windows(&process->steps) ? 0 : process->steps.open.number;
}
