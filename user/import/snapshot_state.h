/* What a snapshot says about each device, out of its pickle. */
#pragma once

#include "import/definitions.h"
#include "import/pickle.h"
#include "import/spans.h"
#include "import/timeline.h"

enum trace_action {
    TRACE_ALLOC,
    TRACE_FREE_REQUESTED,
    TRACE_FREE_COMPLETED,
    TRACE_SEGMENT_ADD,
    TRACE_SEGMENT_DROP,
    TRACE_OOM,
};

struct snapshot_block {
    uint64_t address, size, requested, stream;
    uint32_t stack;
    bool is_freed; /* but a stream still uses it */
};

struct trace_entry {
    enum trace_action action;
    bool is_expandable;
    uint64_t time; /* by the wall clock, or 0 */
    struct snapshot_block block;
};

struct snapshot_device {
    struct spans segments;               /* at the end */
    ARRAY(struct snapshot_block) blocks; /* likewise */
    ARRAY(struct trace_entry) trace;
};

struct snapshot {
    const char *path;
    struct definitions definitions;
    struct snapshot_device devices[MAX_DEVICES];
    uint32_t older_stack; /* stands in for that of a block from before the history */
    uint64_t unknown_entries;
    uint32_t c_depth, python_depth; /* the greatest */
};

int snapshot_parse(struct snapshot *snapshot, const struct pickle *pickle);

struct history_outcome {
    bool is_usable;          /* it leads to the end state */
    uint64_t older_blocks;   /* than the history */
    uint64_t padless_blocks; /* known only by their requested size */
};

/* Adds the device's records. Entries that have a time keep it; others get `start` or later. */
int snapshot_replay(struct snapshot *snapshot, int32_t number, uint32_t process, uint64_t start,
                    struct timeline *timeline, struct history_outcome *outcome);
