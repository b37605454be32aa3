#include "import/snapshot.h"

#include "base/error.h"
#include "base/units.h"
#include "capture/facts.h"
#include "import/file_kind.h"
#include "import/snapshot_state.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define ORIGIN "PyTorch snapshot"
#define MAX_SECONDS (UINT64_C(1) << 32)

struct output {
    const struct sink *sink;
    uint64_t start;
};

static int read_file(struct snapshot *snapshot, uint64_t *modified_ns)
{
    int fd = input_file_open(snapshot->path);
    struct pickle pickle;
    struct stat status;

    if (fd < 0)
        return -1;
    FILE *in = fstat(fd, &status) ? NULL : fdopen(fd, "r");
    if (!in) {
        fail_to_read_input(snapshot->path);
        close(fd);
        return -1;
    }
    *modified_ns = MIN((uint64_t)status.st_mtime, MAX_SECONDS) * NS_PER_SECOND;
    int result = pickle_read(&pickle, in, snapshot->path) ?: snapshot_parse(snapshot, &pickle);
    pickle_free(&pickle);
    fclose(in);
    return result;
}

/* The earliest time, or 0 unless every entry has one. Then none keeps its own. */
static uint64_t settle_times(struct snapshot *snapshot)
{
    uint64_t first = UINT64_MAX;

    for (size_t i = 0; i < MAX_DEVICES; i++)
        array_for_each (entry, &snapshot->devices[i].trace)
            first = MIN(first, entry->time);
    for (size_t i = 0; i < MAX_DEVICES && !first; i++)
        array_for_each (entry, &snapshot->devices[i].trace)
            entry->time = 0;
    return first == UINT64_MAX ? 0 : first;
}

static int note_history(const struct sink *sink, int32_t device, size_t entries,
                        const struct history_outcome *outcome)
{
    if (!entries)
        return push_notice(sink, false,
                           "The snapshot has no history for device %d, so its peak is only the end "
                           "state; call _record_memory_history() early in the job.",
                           device);
    if (!outcome->is_usable)
        return push_notice(sink, true,
                           "The history of device %d does not lead to the snapshot's end state, so "
                           "only that state is used, for its peak and any OOM too.",
                           device);
    if (outcome->older_blocks &&
        push_notice(sink, false,
                    "The history of device %d begins with %" PRIu64 " block%s already "
                    "live; an earlier peak would not show.",
                    device, outcome->older_blocks, plural(outcome->older_blocks)))
        return -1;
    if (!outcome->padless_blocks)
        return 0;
    return push_notice(sink, false,
                       "A snapshot gives a freed block's size without its padding, so the peak of "
                       "device %d can be a little low.",
                       device);
}

static int forward(void *context, struct timeline_entry *entry)
{
    const struct output *output = context;

    entry->record.time -= output->start;
    if (entry->record.kind == RECORD_OOM)
        entry->record.oom.failed_at = entry->record.time;
    return output->sink->push(output->sink->context, &entry->record);
}

/* Each device is a process of its own, because their addresses can be the same. */
static int push_devices(struct snapshot *snapshot, struct output *output)
{
    struct timeline timeline = {0};
    uint32_t processes = 0;
    int result = 0;

    for (int32_t number = 0; number < MAX_DEVICES && !result; number++) {
        struct snapshot_device *device = &snapshot->devices[number];
        struct history_outcome outcome = {0};

        if (device->segments.sorted.count || device->trace.count)
            result =
                snapshot_replay(snapshot, number, ++processes, output->start, &timeline, &outcome)
                    ?: note_history(output->sink, number, device->trace.count, &outcome);
    }
    if (!result && !processes)
        result = push_notice(output->sink, false, "The snapshot has no segments and no history.");
    result = result ?: timeline_walk(&timeline, forward, output);
    timeline_free(&timeline);
    return result;
}

static int push_capture(struct snapshot *snapshot, uint64_t modified_ns, const struct sink *sink)
{
    uint64_t first_ns = settle_times(snapshot), unknown = snapshot->unknown_entries;
    struct output output = {sink, first_ns ?: modified_ns};
    struct start_record start = {
        .wall_ns = output.start,
        .stacks = snapshot->c_depth || snapshot->python_depth,
        .c_depth = snapshot->c_depth,
        .python_depth = snapshot->python_depth,
    };

    snapshot->older_stack =
        define_remark(&snapshot->definitions, "(older than the history, no stack)");
    if (definitions_push(&snapshot->definitions, start, ORIGIN, sink) ||
        (!first_ns && sink->push(sink->context,
                                 &(struct record){RECORD_FACT, .fact = {FACT_NO_TIMES, "true"}})) ||
        (unknown && push_notice(sink, false,
                                "The snapshot's history has %" PRIu64
                                " action%s of no known kind, which went unused.",
                                unknown, plural(unknown))))
        return -1;
    return push_devices(snapshot, &output)
               ?: sink->push(sink->context, &(struct record){RECORD_END});
}

int snapshot_import(const char *path, const struct sink *sink)
{
    struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
    uint64_t modified_ns = 0;

    if (!snapshot)
        return fail_no_memory();
    snapshot->path = path;
    definitions_init(&snapshot->definitions);
    int result = read_file(snapshot, &modified_ns) ?: push_capture(snapshot, modified_ns, sink);
    for (size_t i = 0; i < MAX_DEVICES; i++) {
        array_free(&snapshot->devices[i].segments.sorted);
        array_free(&snapshot->devices[i].blocks);
        array_free(&snapshot->devices[i].trace);
    }
    definitions_free(&snapshot->definitions);
    free(snapshot);
    return result;
}
