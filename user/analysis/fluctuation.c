#include "analysis/fluctuation.h"

#include "analysis/replay.h"
#include "analysis/step_leaks.h"

#define FIRST_MEASURED_STEP 2

struct gauge {
    struct fluctuation result;
    bool has_events; /* since the last step ended */
    struct swing open;
};

struct measuring {
    const struct summary *summary;
    struct map gauges; /* by the summary's book */
};

static int on_event(void *context, const struct event *event)
{
    struct measuring *measuring = context;
    const struct record *record = event->record;

    if (record->kind != RECORD_ALLOC && record->kind != RECORD_FREE)
        return 0;
    const struct memory_record *call = &record->memory;
    const struct book *book = event->book;
    /* The free of a block from before the attach has only the pool's totals. */
    if (!book && call->totals.known)
        book = process_find_book(event->process, call->layer, call->device);
    if (!book || !layer_has_step_checks(book->layer) ||
        event->process->steps.latest < FIRST_MEASURED_STEP)
        return 0;

    struct gauge *gauge =
        map_ensure(&measuring->gauges, (uintptr_t)replay_original_book(measuring->summary, book));
    uint64_t used = call->totals.known ? call->totals.allocated : book->live_bytes;
    if (!gauge)
        return -1;
    gauge->open.least = gauge->has_events ? MIN(gauge->open.least, used) : used;
    gauge->open.most = gauge->has_events ? MAX(gauge->open.most, used) : used;
    gauge->has_events = true;
    return 0;
}

static void compare_step(struct fluctuation *result, struct swing swing)
{
    if (!result->min_gap.step || swing_ratio(swing) < swing_ratio(result->min_gap))
        result->min_gap = swing;
    if (!result->max_gap.step || swing_ratio(swing) > swing_ratio(result->max_gap))
        result->max_gap = swing;
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    const struct measuring *measuring = context;
    const struct filter *filter = &measuring->summary->options.filter;
    bool chosen = filter_has_time(filter, time) &&
                  step_choice_count(&filter->steps, step->number, step->number);

    array_for_each (book, &process->books) {
        struct gauge *gauge = map_find(&measuring->gauges,
                                       (uintptr_t)replay_original_book(measuring->summary, *book));

        if (!gauge || !gauge->has_events)
            continue;
        gauge->has_events = false;
        gauge->open.step = step->number;
        if (chosen && gauge->open.most)
            compare_step(&gauge->result, gauge->open);
    }
    return 0;
}

int fluctuation_measure(fluctuation_list *list, const struct summary *summary)
{
    struct measuring measuring = {summary, MAP_OF(struct gauge)};
    struct replay replay = {{on_event, on_step_ended, .context = &measuring}};

    *list = (fluctuation_list){0};
    int result = replay_run(summary, &replay);
    array_for_each (book, &summary->books) {
        struct gauge *gauge = map_find(&measuring.gauges, (uintptr_t)*book);

        if (result || !gauge || !gauge->result.min_gap.step)
            continue;
        gauge->result.book = *book;
        result = array_push(list, gauge->result);
    }
    map_clear(&measuring.gauges);
    return result;
}
