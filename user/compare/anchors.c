#include "compare/anchors.h"

#include "base/error.h"

#include <xxhash.h>

struct open_operator {
    uint32_t tid;
    enum operator_source source;
    uint64_t time;
    uint64_t level;
};

/* Levels are sums of the changes that were seen. */
struct process_state {
    int32_t device;                                     /* of its latest block */
    uint64_t level, level_at_operator, level_at_kernel; /* only their differences matter */
    ARRAY(struct open_operator) open;
};

typedef ARRAY(size_t) index_list;

struct reading {
    struct anchors *anchors;
    const struct summary *summary;
    const struct compare_options *options;
    enum layer layer;
    unsigned sources;                /* a bit for each operator_source that counts */
    struct process_state *processes; /* by id */
    struct map waiting; /* by device: the anchors that the vendor's rule has yet to fill */
};

static const char *kept_name(struct anchors *anchors, const char *name)
{
    char **kept = map_ensure(&anchors->names, XXH3_64bits(name, strlen(name)));

    return !kept || (!*kept && keep_text(kept, name)) ? NULL : *kept;
}

static int add_anchor(struct reading *reading, const struct event *event, const char *name,
                      int64_t change)
{
    const struct process *final = ledger_process(reading->summary->ledger, event->process->id);
    int32_t only_device = process_only_device(final);
    struct anchor anchor = {
        kept_name(reading->anchors, name ?: "N/A"),
        reading->options->vendor_rule ? 0 : change,
        only_device != DEVICE_UNKNOWN ? only_device : reading->processes[final->id].device,
        event->record->kind == RECORD_LAUNCH,
    };

    if (!anchor.name)
        return -1;
    if (!summary_has_device(reading->summary, anchor.device) ||
        (reading->options->vendor_rule && anchor.device < 0))
        return 0;
    if (reading->options->vendor_rule) {
        index_list *waiting = map_ensure(&reading->waiting, (uint64_t)anchor.device);

        if (!waiting || array_push(waiting, reading->anchors->list.count))
            return -1;
    }
    return array_push(&reading->anchors->list, anchor);
}

static void count_block(struct reading *reading, struct process_state *state,
                        const struct event *event)
{
    const struct memory_record *call = &event->record->memory;
    uint64_t size = event->block ? event->block->size : call->size;

    if (call->layer != reading->layer || !event->book)
        return;
    state->device = event->book->device;
    state->level += (event->record->kind == RECORD_ALLOC ? size : -size) -
                    (event->replaced ? event->replaced->size : 0);
    index_list *waiting = map_find(&reading->waiting, (uint64_t)state->device);
    while (waiting && waiting->count)
        reading->anchors->list.items[waiting->items[--waiting->count]].bytes = (int64_t)size;
}

/* One whose end could not be seen has no span. Its outputs were allocated just before it. */
static int end_operator(struct reading *reading, struct process_state *state,
                        const struct event *event)
{
    const struct record *record = event->record;
    uint64_t before = state->level_at_operator;

    for (size_t i = state->open.count; i-- > 0;) {
        struct open_operator *open = &state->open.items[i];

        if (open->tid != record->tid || open->source != record->op.source)
            continue;
        before = open->time < record->time ? open->level : before;
        memmove(open, open + 1, (--state->open.count - i) * sizeof(*open));
        break;
    }
    state->level_at_operator = state->level;
    return add_anchor(reading, event,
                      dictionary_name(&reading->summary->dictionary, record->op.name),
                      (int64_t)(state->level - before));
}

static int on_event(void *context, const struct event *event)
{
    struct reading *reading = context;
    const struct record *record = event->record;
    bool is_operator = record->kind == RECORD_OPERATOR_START || record->kind == RECORD_OPERATOR_END;

    if (!event->process)
        return 0;
    struct process_state *state = &reading->processes[event->process->id];
    if (record->kind == RECORD_ALLOC || record->kind == RECORD_FREE)
        count_block(reading, state, event);
    if (record->kind == RECORD_LAUNCH && reading->options->levels & LEVEL_KERNEL) {
        int64_t change = (int64_t)(state->level - state->level_at_kernel);

        state->level_at_kernel = state->level;
        return add_anchor(reading, event, record->launch.name, change);
    }
    if (!is_operator || !(reading->sources & 1U << record->op.source))
        return 0;
    if (record->kind == RECORD_OPERATOR_END)
        return end_operator(reading, state, event);
    return array_push(&state->open, (struct open_operator){record->tid, record->op.source,
                                                           record->time, state->level});
}

static int note_source(void *context, const struct event *event)
{
    if (event->record->kind == RECORD_OPERATOR_END)
        *(unsigned *)context |= 1U << event->record->op.source;
    return 0;
}

/* A framework's operator is seen again in aclnn, and would count twice. */
static int choose_sources(struct reading *reading)
{
    struct observer observer = {.event = note_source, .context = &reading->sources};

    if (reading->options->levels & LEVEL_OPERATOR &&
        summary_replay(reading->summary, &observer, NULL))
        return -1;
    if (reading->sources & 1U << OPERATOR_ATEN)
        reading->sources &= ~(1U << OPERATOR_ACLNN);
    return 0;
}

int anchors_read(struct anchors *anchors, const struct summary *summary, enum layer layer,
                 const struct compare_options *options)
{
    size_t count = ledger_process_count(summary->ledger) + 1;
    struct reading reading = {anchors,
                              summary,
                              options,
                              layer,
                              .processes = calloc(count, sizeof(struct process_state)),
                              .waiting = MAP_OF(index_list)};
    index_list *waiting;

    anchors->names = MAP_OF(char *);
    if (!reading.processes)
        return fail_no_memory();
    for (size_t id = 0; id < count; id++)
        reading.processes[id].device = DEVICE_UNKNOWN;
    int status =
        choose_sources(&reading)
            ?: summary_replay(summary, &(struct observer){.event = on_event, .context = &reading},
                              NULL);
    for (size_t id = 0; id < count; id++)
        array_free(&reading.processes[id].open);
    free(reading.processes);
    map_for_each (waiting, &reading.waiting)
        array_free(waiting);
    map_clear(&reading.waiting);
    return status;
}

void anchors_free(struct anchors *anchors)
{
    char **name;

    map_for_each (name, &anchors->names)
        free(*name);
    map_clear(&anchors->names);
    array_free(&anchors->list);
}
