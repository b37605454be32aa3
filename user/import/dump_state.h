/* What the parts of the dump importer share. Rows are read into a timeline, which is then replayed.
 */
#pragma once

#include "import/dump_attr.h"
#include "import/dump_clock.h"
#include "import/dump_ranges.h"
#include "import/dump_stacks.h"
#include "import/timeline.h"

/* Of a timeline entry. Until the replay, its record has a pid and a wall-clock time.
 * A block's detail is its allocation_id. */
enum row_meaning {
    ROW_RECORD,          /* its record says it all */
    ROW_FREE_OF_NO_FORM, /* only its MALLOC says whether the pointer is a handle */
    ROW_SHADOW_FREE,
    ROW_RANGE_END, /* the detail is the range's id, or 0 */
    ROW_STEP,
    ROW_START_TRACE,
    ROW_STOP_TRACE,
    ROW_OOM_TRIGGER,
    ROW_OOM_SNAPSHOT,
    ROW_INCOMPLETE, /* the detail is how many events the capture had lost */
};

struct dump_process {
    /* From all of its rows. */
    bool has_init, has_start_trace, has_step_ranges, has_oom_triggers;
    uint64_t last_step_time;

    /* As the replay goes. */
    uint32_t id;
    bool is_paused;
    struct map forms; /* of live blocks that are not plain, by address and allocation_id */
    struct dump_ranges ranges;
};

struct dump {
    struct definitions definitions;
    struct dump_stacks stacks;
    struct timeline timeline;
    struct map processes; /* by image and pid. Only our own export numbers the images of one pid. */
    uint64_t first_ns, last_ns;

    uint32_t file;
    struct dump_clock clock;

    uint64_t torn_rows, unknown_rows;
    bool unknown_memory_rows;
    char first_unknown[160];
};

/* A row as it becomes a record. */
struct dump_event {
    struct dump *dump;
    struct dump_row *row;
    struct attributes attributes;
    int32_t device;
    struct dump_process *process;
    struct timeline_entry entry;
};

/* A row_sink's function. */
int dump_take_row(void *dump, struct dump_row *row);
/* Gives -1, with no message, for an Event Type that is not a layer's. */
int dump_layer_of(const char *type, enum layer *layer);
/* Each completes an event whose record has its kind. */
int dump_read_memory(struct dump_event *event);
int dump_read_call(struct dump_event *event);
int dump_read_virtual(struct dump_event *event);
int dump_read_access(struct dump_event *event);
int dump_read_oom(struct dump_event *event);

int dump_replay(struct dump *dump, const struct sink *sink);
