/* Reads torch_npu's MemoryUsage records: which layout, whether they can be true, what they mean. */
#pragma once

#include "base/map.h"
#include "capture/record.h"

#define MAX_POOL_DEVICES 128

/* The bytes of a record that have a meaning. */
struct pool_usage {
    uint8_t device_type, user_device, tags[2];
    uint64_t address;
    int64_t size, allocated, reserved, active;
    uint64_t stream;
};

/* What the last record of one pool on one device said. */
struct pool_history {
    bool known;
    int64_t allocated;
    uint64_t just_reusable; /* the block whose free record comes next, or 0 */
};

/* One process's. All zeroes has read none. */
struct pool_records {
    enum {
        LAYOUT_UNKNOWN,
        LAYOUT_OLD, /* up to release 7.0.0 */
        LAYOUT_NEW,
    } layout;
    struct pool_history caching[MAX_POOL_DEVICES], workspace[MAX_POOL_DEVICES];
    struct map workspaces_in_use; /* by address; no values */
};

struct pool_reading {
    bool plausible;
    bool follows_gap; /* the pool's total has moved by more than this record */
    /* Its kind is 0 if it only repeats another. Its device is not set. */
    struct record record;
};

/* Fails only when memory runs out. */
int pool_records_read(struct pool_records *records, const struct pool_usage *usage,
                      struct pool_reading *reading);
void pool_records_free(struct pool_records *records);
