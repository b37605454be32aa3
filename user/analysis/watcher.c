#include "analysis/watcher.h"

#include "analysis/diagnosis.h"

int watch_start(struct watch *watch, const struct summary *summary)
{
    watch_free(watch);
    for (size_t i = 0; watchers[i]; i++) {
        void *state = array_reserve(&watch->states, i + 1) ? NULL : watchers[i]->start(summary);

        if (!state)
            return -1;
        watch->states.items[watch->states.count++] = state;
        for (unsigned kind = 0; kind < COUNT_OF(watch->listeners); kind++)
            watch->listeners[kind] |= (watchers[i]->kinds >> kind & 1) << i;
    }
    return 0;
}

void watch_free(struct watch *watch)
{
    for (size_t i = 0; i < watch->states.count; i++)
        watchers[i]->free(watch->states.items[i]);
    array_free(&watch->states);
}

static int on_event(void *context, const struct event *event)
{
    const struct watch *watch = context;

    for (uint32_t rest = watch->listeners[event->record->kind]; rest; rest &= rest - 1) {
        int i = __builtin_ctz(rest);

        if (watchers[i]->observer.event(watch->states.items[i], event))
            return -1;
    }
    return 0;
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    const struct watch *watch = context;

    for (size_t i = 0; i < watch->states.count; i++)
        if (watchers[i]->observer.step_ended &&
            watchers[i]->observer.step_ended(watch->states.items[i], process, step, time))
            return -1;
    return 0;
}

static int on_block_left(void *context, const struct block *block, uint64_t address, uint64_t time)
{
    const struct watch *watch = context;

    for (size_t i = 0; i < watch->states.count; i++)
        if (watchers[i]->observer.block_left &&
            watchers[i]->observer.block_left(watch->states.items[i], block, address, time))
            return -1;
    return 0;
}

static int on_process_ending(void *context, const struct process *process, uint64_t time)
{
    const struct watch *watch = context;

    for (size_t i = 0; i < watch->states.count; i++)
        if (watchers[i]->observer.process_ending &&
            watchers[i]->observer.process_ending(watch->states.items[i], process, time))
            return -1;
    return 0;
}

struct observer watch_observer(const struct watch *watch)
{
    bool wants_blocks = false; /* sorting them is costly */

    for (size_t i = 0; watchers[i]; i++)
        wants_blocks |= watchers[i]->observer.block_left != NULL;
    return (struct observer){.event = on_event,
                             .step_ended = on_step_ended,
                             .block_left = wants_blocks ? on_block_left : NULL,
                             .process_ending = on_process_ending,
                             .context = (void *)watch};
}

int watch_carried(const struct watch *watch, const struct ledger *ledger,
                  const struct record *record)
{
    for (size_t i = 0; i < watch->states.count; i++)
        if (watchers[i]->carried && watchers[i]->carried(watch->states.items[i], ledger, record))
            return -1;
    return 0;
}

void *watch_state(const struct watch *watch, const struct watcher *watcher)
{
    for (size_t i = 0; i < watch->states.count; i++)
        if (watchers[i] == watcher)
            return watch->states.items[i];
    return NULL;
}
