/* Turns a dump's rows, once they are in order, into the records of a capture. */
#include "base/units.h"
#include "import/dump_state.h"
#include "ledger/steps.h"

#include <inttypes.h>
#include <xxhash.h>

#define ORIGIN "msLeaks dump"
/* What the driver returns when it is out of memory. */
#define STATUS_NO_MEMORY 6

#define MAX_ALIKE 8

struct row_origin {
    uint32_t file, image, meaning;
    enum record_kind kind;
};

struct replay {
    struct dump *dump;
    const struct sink *sink;
    uint32_t process_count;
    struct timeline_key previous;
    struct row_origin alike[MAX_ALIKE]; /* the rows that have that key */
    size_t alike_count;
    uint64_t shadow_frees, pauses;
    bool was_incomplete; /* the capture that it was exported from */
    uint64_t lost_events;
};

static int push(const struct replay *replay, const struct record *record)
{
    return replay->sink->push(replay->sink->context, record);
}

/* The vendor's step() becomes a range on no thread, where it cannot cross the job's own. */
static int push_step_bound(const struct replay *replay, const struct record *at,
                           enum record_kind kind)
{
    return push(replay, &(struct record){kind, at->time, at->process, .mark = {STEP_MESSAGE}});
}

static bool has_step_calls(const struct dump_process *process)
{
    return process->last_step_time && !process->has_step_ranges;
}

static int begin_process(struct replay *replay, struct dump_process *process,
                         const struct record *first)
{
    struct record record = {
        RECORD_PROCESS,
        first->time,
        ++replay->process_count,
        .new_process = {first->process, .rank = -1,
                        .attached_late = process->has_start_trace && !process->has_init},
    };

    process->id = record.process;
    process->forms = MAP_OF(enum block_form);
    dump_ranges_init(&process->ranges);
    if (push(replay, &record))
        return -1;
    return has_step_calls(process) ? push_step_bound(replay, &record, RECORD_RANGE_START) : 0;
}

static int on_step(const struct replay *replay, const struct dump_process *process,
                   const struct record *record)
{
    if (!has_step_calls(process))
        return 0;
    if (push_step_bound(replay, record, RECORD_RANGE_END))
        return -1;
    if (record->time + replay->dump->first_ns == process->last_step_time)
        return 0;
    return push_step_bound(replay, record, RECORD_RANGE_START);
}

static int follow_form(struct dump_process *process, struct timeline_entry *entry)
{
    struct memory_record *call = &entry->record.memory;
    uint64_t key =
        XXH3_64bits((uint64_t[]){call->address, call->layer, entry->detail}, 3 * sizeof(uint64_t));
    enum block_form *form = map_find(&process->forms, key);

    if (form && entry->meaning == ROW_FREE_OF_NO_FORM)
        call->form = *form;
    if (form && entry->record.kind == RECORD_FREE && call->form == *form)
        map_remove(&process->forms, key);
    if (entry->record.kind == RECORD_FREE || !call->form)
        return 0;
    form = map_ensure(&process->forms, key);
    if (!form)
        return -1;
    *form = call->form;
    return 0;
}

/* A capture has the attempt, and then takes it back. */
static int on_failed_free(const struct replay *replay, const struct record *record)
{
    struct record attempt = *record;

    attempt.kind = RECORD_FREE;
    return push(replay, &attempt) ?: push(replay, record);
}

static int on_oom(const struct replay *replay, struct record *record)
{
    record->oom.failed_at = record->time;
    return push(replay, record);
}

static int on_oom_trigger(const struct replay *replay, struct record *record)
{
    const struct oom_record *oom = &record->oom;
    struct record failure = {
        RECORD_ALLOC_FAILED,
        record->time,
        record->process,
        record->tid,
        .memory = {oom->layer, oom->device, .size = oom->size, .stack = oom->stack,
                   .status = STATUS_NO_MEMORY, .owner_module = oom->owner_module, .api = oom->api},
    };

    return push(replay, &failure) ?: on_oom(replay, record);
}

static int on_device_memory(const struct replay *replay, const struct record *record)
{
    return record->device_memory.total ? push(replay, record) : 0;
}

/* Without the vendor's --analysis=oom, this row is the only sign of one. */
static int on_oom_snapshot(const struct replay *replay, const struct dump_process *process,
                           const struct timeline_entry *entry)
{
    const struct record *record = &entry->record;
    struct record oom = {
        RECORD_OOM,
        record->time,
        record->process,
        record->tid,
        .oom = {LAYER_HAL, record->device_memory.device, .stack = (uint32_t)entry->detail,
                .owner_module = UINT8_MAX},
    };

    if (on_device_memory(replay, record))
        return -1;
    return process->has_oom_triggers ? 0 : on_oom_trigger(replay, &oom);
}

static int on_record(const struct replay *replay, struct dump_process *process,
                     struct timeline_entry *entry)
{
    switch (entry->record.kind) {
    case RECORD_ALLOC:
    case RECORD_FREE:
        return follow_form(process, entry) ?: push(replay, &entry->record);
    case RECORD_FREE_FAILED:
        return on_failed_free(replay, &entry->record);
    case RECORD_OOM:
        return on_oom(replay, &entry->record);
    case RECORD_RANGE_START:
        return dump_ranges_start(&process->ranges, &entry->record, replay->sink);
    case RECORD_DEVICE_MEMORY:
        return on_device_memory(replay, &entry->record);
    default:
        return push(replay, &entry->record);
    }
}

static int on_row(struct replay *replay, struct dump_process *process, struct timeline_entry *entry)
{
    switch (entry->meaning) {
    case ROW_SHADOW_FREE:
        replay->shadow_frees++;
        return 0;
    case ROW_RANGE_END:
        return dump_ranges_end(&process->ranges, &entry->record, entry->detail, replay->sink);
    case ROW_STEP:
        return on_step(replay, process, &entry->record);
    case ROW_STOP_TRACE:
        process->is_paused = true;
        return 0;
    case ROW_START_TRACE:
        replay->pauses += process->is_paused;
        process->is_paused = false;
        return on_device_memory(replay, &entry->record);
    case ROW_OOM_TRIGGER:
        return on_oom_trigger(replay, &entry->record);
    case ROW_OOM_SNAPSHOT:
        return on_oom_snapshot(replay, process, entry);
    default:
        return on_record(replay, process, entry);
    }
}

/* Rows of no device are in every device's file. Sorting has put the copies side by side. */
static bool is_copy(struct replay *replay, const struct timeline_entry *entry)
{
    struct timeline_key key = {entry->record.time, entry->sequence, entry->record.process};

    if (memcmp(&key, &replay->previous, sizeof(key)))
        replay->alike_count = 0;
    replay->previous = key;
    for (const struct row_origin *row = replay->alike; row < replay->alike + replay->alike_count;
         row++)
        if (row->kind == entry->record.kind && row->meaning == entry->meaning &&
            row->image == entry->image)
            return row->file != entry->file;
    if (replay->alike_count < MAX_ALIKE)
        replay->alike[replay->alike_count++] =
            (struct row_origin){entry->file, entry->image, entry->meaning, entry->record.kind};
    return false;
}

static int visit(void *context, struct timeline_entry *entry)
{
    struct replay *replay = context;
    struct dump_process *process =
        map_find(&replay->dump->processes, pack_pair(entry->image, entry->record.process));

    /* Each part of a db has this row, for the whole capture. */
    if (entry->meaning == ROW_INCOMPLETE) {
        replay->was_incomplete = true;
        replay->lost_events = MAX(replay->lost_events, entry->detail);
        return 0;
    }
    if (is_copy(replay, entry))
        return 0;
    entry->record.time -= replay->dump->first_ns;
    if (!process->id && begin_process(replay, process, &entry->record))
        return -1;
    entry->record.process = process->id;
    return on_row(replay, process, entry);
}

static int note_unread_rows(const struct replay *replay, uint64_t end)
{
    const struct dump *dump = replay->dump;

    if (!dump->timeline.keys.count && push_notice(replay->sink, false, "The dump has no events."))
        return -1;
    if (dump->unknown_rows &&
        push_notice(replay->sink, dump->unknown_memory_rows,
                    "%" PRIu64
                    " row%s of the dump went unused, being of no known kind; the first is %s.",
                    dump->unknown_rows, plural(dump->unknown_rows), dump->first_unknown))
        return -1;
    if (!dump->torn_rows)
        return 0;
    return push(replay, &(struct record){RECORD_LOSS, end, .loss = {dump->torn_rows, end}})
               ?: push_notice(
                      replay->sink, true,
                      "The dump is cut off inside its last row. The vendor's tool writes blocks "
                      "that are still live last of all, so they may be missing.");
}

static int note_gaps(const struct replay *replay, uint64_t end)
{
    if (!replay->was_incomplete)
        return 0;
    if (replay->lost_events &&
        push(replay, &(struct record){RECORD_LOSS, end, .loss = {replay->lost_events}}))
        return -1;
    return push_notice(replay->sink, true,
                       "The dump was exported from a capture that lacks events; its report says "
                       "which.");
}

static int note_changes(const struct replay *replay)
{
    const struct dump_process *process;
    uint64_t adjusted = 0;

    map_for_each (process, &replay->dump->processes)
        adjusted += process->ranges.adjusted;
    if (replay->shadow_frees &&
        push_notice(replay->sink, false,
                    "%" PRIu64 " FREE row%s marked shadow:true did not count as a release: the "
                    "vendor's tool makes them up, as for blocks that are live at exit.",
                    replay->shadow_frees, plural(replay->shadow_frees)))
        return -1;
    if (replay->pauses &&
        push_notice(replay->sink, true,
                    "Collection was paused %" PRIu64
                    " time%s, and a block that was freed meanwhile still counts as live.",
                    replay->pauses, plural(replay->pauses)))
        return -1;
    if (!adjusted)
        return 0;
    return push_notice(
        replay->sink, false,
        "%" PRIu64
        " mstx range%s crossed another, and had the end moved so that they nest. Steps are exact.",
        adjusted, plural(adjusted));
}

int dump_replay(struct dump *dump, const struct sink *sink)
{
    struct replay replay = {dump, sink};
    struct start_record start = {
        .wall_ns = dump->first_ns,
        .stacks = dump->stacks.c_depth || dump->stacks.python_depth,
        .c_depth = dump->stacks.c_depth,
        .python_depth = dump->stacks.python_depth,
    };
    uint64_t end = dump->last_ns - dump->first_ns;

    return definitions_push(&dump->definitions, start, ORIGIN, sink) ?:
           timeline_walk(&dump->timeline, visit, &replay) ?: note_unread_rows(&replay, end) ?:
           note_gaps(&replay, end) ?: note_changes(&replay) ?: push(&replay, &(struct record){RECORD_END, end});
}
