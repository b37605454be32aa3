#include "record/pool_records.h"

#include "calls/torch_npu.h"

/* No address space is larger. */
#define MAX_BYTES (INT64_C(1) << 48)

enum usage_kind {
    USAGE_MALLOC,
    USAGE_FREE,
    USAGE_REUSABLE,
};

/*
 * The tags are the kind and the caller in the old layout, and the pool and the kind in the new.
 * Where both readings are possible they mean the same, but for one: see below.
 */
static int layout_shown_by(const struct pool_usage *usage)
{
    const uint8_t *tags = usage->tags;

    if (usage->size > 0)
        return tags[0] ? LAYOUT_NEW : tags[1] || !usage->reserved ? LAYOUT_OLD : LAYOUT_UNKNOWN;
    if (tags[0] != 1)
        return tags[0] ? LAYOUT_OLD : LAYOUT_NEW;
    /* A new workspace's free, or an old free that waits for a stream and so is still active. */
    return tags[1] != USAGE_FREE || usage->active != usage->allocated ? LAYOUT_OLD : LAYOUT_UNKNOWN;
}

static bool is_amount(int64_t bytes)
{
    return bytes >= 0 && bytes < MAX_BYTES;
}

static bool has_totals(const struct pool_usage *usage)
{
    return is_amount(usage->allocated) && is_amount(usage->reserved) && is_amount(usage->active);
}

static bool is_plausible(const struct pool_usage *usage, unsigned kind, bool is_workspace)
{
    if (usage->device_type != DEVICE_TYPE_NPU || usage->user_device >= MAX_POOL_DEVICES ||
        kind > (is_workspace ? USAGE_FREE : USAGE_REUSABLE) || !usage->address ||
        usage->size <= -MAX_BYTES || usage->size >= MAX_BYTES ||
        (kind == USAGE_MALLOC ? usage->size <= 0 : usage->size >= 0))
        return false;
    /* Uses of two workspaces that overlap can throw that pool's own totals off. */
    return is_workspace ||
           (has_totals(usage) && usage->allocated >= usage->size &&
            usage->allocated <= usage->active && usage->allocated <= usage->reserved);
}

/* A free that waits for no stream is reported as reusable first, with the total already lowered. */
static void read_caching(struct pool_history *history, const struct pool_usage *usage,
                         unsigned kind, struct pool_reading *reading)
{
    bool unchanged = history->known && usage->allocated == history->allocated;
    bool completes = kind == USAGE_FREE && history->just_reusable == usage->address;
    bool was_awaited = kind == USAGE_REUSABLE && unchanged;

    reading->follows_gap = history->known && usage->allocated - history->allocated !=
                                                 (completes || was_awaited ? 0 : usage->size);
    if (kind == USAGE_REUSABLE)
        reading->record.kind = was_awaited ? RECORD_REUSABLE : 0;
    reading->record.memory.awaits_stream =
        kind == USAGE_FREE && !completes && usage->active - usage->allocated >= -usage->size;
    history->just_reusable = kind == USAGE_REUSABLE && !was_awaited ? usage->address : 0;
}

/* Each use gives an allocation and a free. Growth and release add others that move no total. */
static int read_workspace(struct pool_records *records, const struct pool_history *history,
                          const struct pool_usage *usage, struct record *record)
{
    struct map *in_use = &records->workspaces_in_use;
    bool unchanged = history->known && usage->allocated == history->allocated;

    if (!in_use->slot_words)
        *in_use = MAP_OF(bool);
    bool was_in_use = map_find(in_use, usage->address);
    if (record->kind == RECORD_FREE) {
        map_remove(in_use, usage->address);
        /* Its use began before the attach, if the total shows that it has ended. */
        if (!was_in_use && (unchanged || !history->known))
            record->kind = 0;
        return 0;
    }
    if (was_in_use || unchanged || (!history->known && usage->allocated < usage->size)) {
        record->kind = 0;
        return 0;
    }
    return map_ensure(in_use, usage->address) ? 0 : -1;
}

static struct record record_of(const struct pool_usage *usage, unsigned kind, bool is_workspace)
{
    struct record record = {
        .kind = kind == USAGE_MALLOC ? RECORD_ALLOC : RECORD_FREE,
        .memory = {.layer = is_workspace ? LAYER_PTA_WORKSPACE : LAYER_PTA,
                   .address = usage->address,
                   .size = usage->size < 0 ? -(uint64_t)usage->size : (uint64_t)usage->size,
                   .stream = kind == USAGE_MALLOC ? usage->stream : 0},
    };

    if (has_totals(usage))
        record.memory.totals = (struct pool_totals){
            true, (uint64_t)usage->allocated, (uint64_t)usage->reserved, (uint64_t)usage->active};
    return record;
}

int pool_records_read(struct pool_records *records, const struct pool_usage *usage,
                      struct pool_reading *reading)
{
    int shown = layout_shown_by(usage), layout = (int)records->layout ?: shown;
    bool old = layout == LAYOUT_OLD;
    unsigned kind = usage->tags[old ? 0 : 1];
    /* Nothing marks an old workspace's record but that it has only the first total. */
    bool is_workspace = old ? !usage->reserved && !usage->active : usage->tags[0];

    *reading = (struct pool_reading){0};
    if ((shown && shown != layout) || (!old && usage->tags[0] > 1) ||
        !is_plausible(usage, kind, is_workspace))
        return 0;
    records->layout = layout;
    *reading = (struct pool_reading){true, .record = record_of(usage, kind, is_workspace)};

    struct pool_history *history =
        &(is_workspace ? records->workspace : records->caching)[usage->user_device];
    struct pool_totals *totals = &reading->record.memory.totals;
    int status = 0;
    if (!is_workspace)
        read_caching(history, usage, kind, reading);
    else if (old) /* it reports whole segments */
        totals->reserved = totals->active = totals->allocated;
    else
        status = read_workspace(records, history, usage, &reading->record);
    history->known = true;
    history->allocated = usage->allocated;
    return status;
}

void pool_records_free(struct pool_records *records)
{
    map_clear(&records->workspaces_in_use);
}
