#include "record/segments.h"

#include "base/error.h"
#include "record/driver_state.h"

#include <search.h>

struct segment {
    uint64_t first, last;
    int32_t device;
};

struct handle {
    int32_t device;
    uint32_t holders;
};

/* Segments that overlap are equal. */
static int by_place(const void *left, const void *right)
{
    const struct segment *one = left, *other = right;

    return (one->first > other->last) - (one->last < other->first);
}

static struct segment *segment_at(const struct segments *segments, uint64_t address)
{
    struct segment **found = tfind(&(struct segment){address, address}, &segments->tree, by_place);

    return found ? *found : NULL;
}

static void drop(struct segments *segments, struct segment *segment)
{
    tdelete(segment, &segments->tree, by_place);
    free(segment);
}

int32_t segments_device_at(const struct live_process *process, uint64_t address)
{
    const struct driver_state *state = process->family_states[FAMILY_DRIVER];
    const struct segment *segment = state ? segment_at(&state->segments, address) : NULL;

    return segment ? segment->device : DEVICE_UNKNOWN;
}

uint64_t segments_made(const struct live_process *process)
{
    const struct driver_state *state = process->family_states[FAMILY_DRIVER];

    return state ? state->segments.made : 0;
}

int segments_add(struct segments *segments, uint64_t address, uint64_t size, int32_t device)
{
    if (!size || address + size < address)
        return 0;
    struct segment *segment = malloc(sizeof(*segment)), **found;
    if (!segment)
        return fail_no_memory();
    *segment = (struct segment){address, address + size - 1, device};
    while ((found = tsearch(segment, &segments->tree, by_place)) && *found != segment)
        drop(segments, *found);
    if (found)
        return 0;
    free(segment);
    return fail_no_memory();
}

void segments_remove(struct segments *segments, uint64_t address)
{
    struct segment *segment = segment_at(segments, address);

    if (segment && segment->first == address)
        drop(segments, segment);
}

int segments_hold_handle(struct segments *segments, uint64_t handle, int32_t device)
{
    if (!segments->handles.slot_words)
        segments->handles = MAP_OF(struct handle);
    struct handle *known = map_ensure(&segments->handles, handle);
    if (!known)
        return -1;
    if (!known->holders++)
        known->device = device;
    return 0;
}

void segments_release_handle(struct segments *segments, uint64_t handle)
{
    struct handle *known = map_find(&segments->handles, handle);

    if (known && !--known->holders)
        map_remove(&segments->handles, handle);
}

int32_t segments_device_of_handle(const struct segments *segments, uint64_t handle)
{
    const struct handle *known = map_find(&segments->handles, handle);

    return known ? known->device : DEVICE_UNKNOWN;
}

void segments_free(struct segments *segments)
{
    tdestroy(segments->tree, free);
    map_clear(&segments->handles);
}
