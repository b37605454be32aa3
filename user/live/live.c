#include "base/error.h"
#include "live/live_state.h"

struct live_device *live_device(struct live *live, int32_t device)
{
    struct live_device *found = map_ensure(&live->devices, (uint32_t)device);

    if (found)
        found->device = device;
    return found;
}

static int watch_book(struct live *live, const struct book *book)
{
    struct watched_book *watched = map_ensure(&live->pushing->books, (uintptr_t)book);

    if (!watched)
        return -1;
    if (!watched->first_interval)
        watched->first_interval = live->clock.ended + 1;
    floor_see(&watched->floor, level_of(book));
    watched->peak_bytes = MAX(watched->peak_bytes, level_of(book));
    return 0;
}

static int count_oom(struct live *live, int32_t number)
{
    struct live_device *device = live_device(live, number);

    if (!device)
        return -1;
    device->ooms++;
    live->counters.ooms++;
    return 0;
}

static int on_event(void *context, const struct event *event)
{
    struct live *live = context;

    if (!event->book)
        return 0;
    if (event->record->kind == RECORD_OOM)
        return count_oom(live, event->book->device);
    if (event->record->kind == RECORD_FREE && event->block) {
        const struct site *site = event->block->site;
        struct floor *floor = map_find(&live->pushing->sites, (uintptr_t)site);

        if (floor)
            floor_see(floor, site_estimate(site).live_bytes);
    }
    return watch_book(live, event->book);
}

struct live *live_new(void)
{
    struct live *live = calloc(1, sizeof(*live));

    if (!live) {
        fail_no_memory();
        return NULL;
    }
    live->observer = (struct observer){on_event, .context = live};
    live->processes = MAP_OF(struct watched_process);
    live->devices = MAP_OF(struct live_device);
    live->lines = MAP_OF(struct stack_line);
    dictionary_init(&live->dictionary);
    return live;
}

static void release(struct watched_process *process)
{
    ledger_free(process->ledger);
    map_clear(&process->books);
    map_clear(&process->sites);
}

void live_free(struct live *live)
{
    struct watched_process *process;
    struct stack_line *line;

    if (!live)
        return;
    map_for_each (process, &live->processes)
        release(process);
    map_for_each (line, &live->lines)
        free(line->text);
    for (size_t i = 0; i < LIVE_NOTICES; i++)
        free(live->view.notices[i]);
    map_clear(&live->processes);
    map_clear(&live->devices);
    map_clear(&live->lines);
    array_free(&live->view.devices);
    array_free(&live->view.books);
    array_free(&live->view.lines);
    array_free(&live->view.growing);
    dictionary_free(&live->dictionary);
    free(live);
}

static int push_to_process(struct live *live, const struct record *record)
{
    struct record own = *record;

    live->pushing = map_find(&live->processes, record->process);
    own.process = 1;
    return live->pushing ? ledger_push(live->pushing->ledger, &own) : 0;
}

static int add_process(struct live *live, const struct record *record)
{
    struct ledger *ledger = ledger_new(&(struct ledger_options){.observer = &live->observer});
    struct watched_process *process = ledger ? map_ensure(&live->processes, record->process) : NULL;

    if (!process) {
        ledger_free(ledger);
        return -1;
    }
    *process = (struct watched_process){ledger, MAP_OF(struct watched_book), MAP_OF(struct floor)};
    return ledger_push(ledger, &(struct record){RECORD_START, .start = &live->start})
               ?: push_to_process(live, record);
}

static void end_process(struct live *live, uint32_t id)
{
    struct watched_process *process = map_find(&live->processes, id);

    if (!process)
        return;
    count_ledger(&live->counters, process->ledger);
    release(process);
    map_remove(&live->processes, id);
}

static int keep_notice(struct live *live, const struct notice_record *notice)
{
    char **notices = live->view.notices;

    live->counters.blind_spots += notice->hides_events;
    free(notices[LIVE_NOTICES - 1]);
    memmove(notices + 1, notices, (LIVE_NOTICES - 1) * sizeof(*notices));
    return keep_text(notices, notice->text);
}

int live_push(struct live *live, const struct record *record)
{
    switch (record->kind) {
    case RECORD_START:
        live->start.devices = record->start->devices;
        live->start.stacks = record->start->stacks;
        return 0;
    case RECORD_SYMBOL:
        live->symbols_seen++;
        return dictionary_push(&live->dictionary, record);
    case RECORD_MODULE:
    case RECORD_FRAME:
    case RECORD_PYTHON_FRAME:
    case RECORD_STACK:
        return dictionary_push(&live->dictionary, record);
    case RECORD_PROCESS:
        return add_process(live, record);
    case RECORD_PROCESS_END:
        end_process(live, record->process);
        return 0;
    case RECORD_LOSS:
        live->counters.lost_events += record->loss.events;
        return 0;
    case RECORD_GAP:
        live->counters.blind_spots += record->gap.hides_blocks;
        return 0;
    case RECORD_OOM_KILL:
        live->counters.oom_kills++;
        return 0;
    case RECORD_FACT:
        live->view.sample_bytes = sample_bytes_in(&record->fact) ?: live->view.sample_bytes;
        return push_to_process(live, record);
    case RECORD_NOTICE:
        return keep_notice(live, &record->notice);
    default:
        return push_to_process(live, record);
    }
}

static int end_sites_interval(const struct live *live, struct map *floors, const struct book *book)
{
    array_for_each (site, &book->sites) {
        uintptr_t key = (uintptr_t)*site;
        struct floor *floor = map_find(floors, key);
        uint64_t live_bytes = site_estimate(*site).live_bytes;

        if (!floor && !live_bytes)
            continue;
        if (!floor && !(floor = map_ensure(floors, key)))
            return -1;
        floor_end_interval(floor, &live->clock, live_bytes);
        if (floor_is_empty(floor))
            map_remove(floors, key);
    }
    return 0;
}

int live_end_interval(struct live *live, uint64_t time)
{
    struct watched_process *process;

    map_for_each (process, &live->processes) {
        array_for_each (book, &watched_books(process)->books) {
            struct watched_book *watched = map_find(&process->books, (uintptr_t)*book);

            if (!watched)
                continue;
            floor_end_interval(&watched->floor, &live->clock, level_of(*book));
            if (end_sites_interval(live, &process->sites, *book))
                return -1;
        }
    }
    floor_clock_advance(&live->clock, time);
    return 0;
}
