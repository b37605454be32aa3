/* Gives each entry probe a lane in which its offset tells what it is. */
#include "base/error.h"
#include "record/programs_state.h"

static int store_spec(const struct programs *programs, const struct entry *entry)
{
    uint32_t key = (uint32_t)map_key_of(entry);

    if (bpf_map_update_elem(programs_map_fd(programs, "specs"), &key, &entry->spec, BPF_ANY))
        return fail("cannot register another probe: %m");
    return 0;
}

static bool has_twin(const struct entry *entry, struct entry_place place, uint16_t row)
{
    array_for_each (known, &entry->places)
        if (entry->spec.row == row && known->twin_key == place.twin_key &&
            known->offset == place.offset)
            return true;
    return false;
}

static bool is_same_spec(const struct probe_spec *a, const struct probe_spec *b)
{
    return a->row == b->row && a->kind == b->kind && a->frame_size == b->frame_size &&
           (a->actions | PROBE_TWIN) == (b->actions | PROBE_TWIN) && a->arg_count == b->arg_count &&
           !memcmp(a->arg_registers, b->arg_registers, sizeof(a->arg_registers));
}

static int add_entry(struct programs *programs, struct entry_place place, struct probe_spec spec,
                     bool singly)
{
    size_t vacant = programs->lanes.count + 1, shared = SIZE_MAX;
    struct entry *entry;

    for (size_t lane = 0; lane <= programs->lanes.count; lane++) {
        if ((lane && programs->lanes.items[lane - 1].singly) != singly)
            continue;
        entry = map_find(&programs->entries, PROBE_KEY(lane, place.offset));
        if (entry && has_twin(entry, place, spec.row)) {
            entry->spec.actions |= PROBE_TWIN;
            spec.actions |= PROBE_TWIN;
            if (store_spec(programs, entry))
                return -1;
        } else if (!entry) {
            vacant = MIN(vacant, lane);
        } else if (is_same_spec(&entry->spec, &spec)) {
            shared = lane;
        }
    }
    size_t chosen = shared == SIZE_MAX ? vacant : shared;
    if (chosen > programs->lanes.count && programs_add_lane(programs, singly))
        return -1;
    entry = map_ensure(&programs->entries, PROBE_KEY(chosen, place.offset));
    if (!entry || array_push(&entry->places, place))
        return -1;
    spec.actions |= entry->spec.actions;
    entry->spec = spec;
    const struct lane *lane = chosen ? &programs->lanes.items[chosen - 1] : &programs->first;
    return store_spec(programs, entry) ? -1 : program_fd(lane->object, "on_entry");
}

int programs_add_entry(struct programs *programs, uint64_t twin_key, uint64_t offset,
                       struct probe_spec spec, bool singly)
{
    pthread_mutex_lock(&programs->lock);
    int fd = add_entry(programs, (struct entry_place){twin_key, offset}, spec,
                       singly && programs->has_batches);
    pthread_mutex_unlock(&programs->lock);
    return fd;
}

/* Gives whether any place is left. */
static bool remove_places(struct entry *entry, uint64_t twin_key)
{
    size_t kept = 0;

    array_for_each (place, &entry->places)
        if (place->twin_key != twin_key)
            entry->places.items[kept++] = *place;
    entry->places.count = kept;
    return kept;
}

void programs_remove_entries(struct programs *programs, uint64_t twin_key)
{
    pthread_mutex_lock(&programs->lock);
    for (struct entry *entry = NULL; (entry = map_next(&programs->entries, entry));) {
        uint32_t key = (uint32_t)map_key_of(entry);

        if (remove_places(entry, twin_key))
            continue;
        bpf_map_delete_elem(programs_map_fd(programs, "specs"), &key);
        array_free(&entry->places);
        map_remove(&programs->entries, key);
        entry = NULL;
    }
    pthread_mutex_unlock(&programs->lock);
}
