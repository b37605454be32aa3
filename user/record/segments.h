/* The HAL's blocks and mappings in a process, as far as they were seen. Pools carve them up. */
#pragma once

#include "base/map.h"
#include "target/live_process.h"

/* The driver's id, DEVICE_HOST for pinned memory, or DEVICE_UNKNOWN outside all that was seen. */
int32_t segments_device_at(const struct live_process *process, uint64_t address);
/*
 * How many device blocks and handles the job (module APP) has been given so far. If this grows
 * while a pool's probe is silent, that probe does not work.
 */
uint64_t segments_made(const struct live_process *process);

/* The rest is for the driver's decoder. All zeroes is an empty one. */
struct segments {
    void *tree;
    struct map handles;
    uint64_t made;
};

/* In place of whatever it overlaps. */
int segments_add(struct segments *segments, uint64_t address, uint64_t size, int32_t device);
void segments_remove(struct segments *segments, uint64_t address);
/* A handle that is known already keeps its device, and needs one more release. */
int segments_hold_handle(struct segments *segments, uint64_t handle, int32_t device);
void segments_release_handle(struct segments *segments, uint64_t handle);
int32_t segments_device_of_handle(const struct segments *segments, uint64_t handle);
void segments_free(struct segments *segments);
