#include "rolling/keepsakes.h"

#include "capture/dictionary.h"

/* Of notices, of gaps, and of the losses of each process. */
#define MAX_OF_A_KIND 64

struct texts {
    const char **first, **second;
};

static struct texts texts_of(struct record *record)
{
    switch (record->kind) {
    case RECORD_PROCESS:
        return (struct texts){&record->new_process.command};
    case RECORD_FACT:
        return (struct texts){&record->fact.key, &record->fact.value};
    case RECORD_NOTICE:
        return (struct texts){&record->notice.text};
    default:
        return (struct texts){0};
    }
}

static void release(struct keepsake *keepsake)
{
    struct texts texts = texts_of(&keepsake->record);

    free(texts.first ? (char *)*texts.first : NULL);
    free(texts.second ? (char *)*texts.second : NULL);
}

static void release_all(keepsake_list *list)
{
    array_for_each (keepsake, list)
        release(keepsake);
    array_free(list);
}

void keepsakes_free(struct keepsakes *keepsakes)
{
    release_all(&keepsakes->run);
    array_for_each (list, &keepsakes->by_process)
        release_all(list);
    array_free(&keepsakes->by_process);
}

static int own_text(const char **text)
{
    return text ? keep_text((char **)text, *text) : 0;
}

static bool replaces(const struct record *record, const struct record *earlier)
{
    if (record->kind != earlier->kind)
        return false;
    if (record->kind == RECORD_FACT)
        return !strcmp(record->fact.key, earlier->fact.key);
    if (record->kind == RECORD_NOTICE)
        return !strcmp(record->notice.text, earlier->notice.text);
    /* Only a module's latest place is used. */
    return record->kind == RECORD_MAPPING && record->mapping.module == earlier->mapping.module &&
           (record->mapping.bias != earlier->mapping.bias ||
            record->mapping.start == earlier->mapping.start);
}

static void remove_at(keepsake_list *list, struct keepsake *keepsake)
{
    release(keepsake);
    memmove(keepsake, keepsake + 1, (size_t)(array_last(list) - keepsake) * sizeof(*keepsake));
    list->count--;
}

static int add(struct keepsakes *keepsakes, keepsake_list *list, const struct record *record)
{
    for (size_t i = record->kind == RECORD_MARKER ? 0 : list->count; i--;)
        if (replaces(record, &list->items[i].record))
            remove_at(list, &list->items[i]);
    if (array_push(list, (struct keepsake){*record, keepsakes->count++}))
        return -1;
    struct texts texts = texts_of(&array_last(list)->record);
    return own_text(texts.first) | own_text(texts.second);
}

/* NULL while there is room for another of the kind. */
static struct keepsake *oldest_if_full(const keepsake_list *list, enum record_kind kind,
                                       struct keepsake **second)
{
    struct keepsake *found[2] = {0};
    size_t count = 0;

    array_for_each (keepsake, list)
        if (keepsake->record.kind == kind && count++ < COUNT_OF(found))
            found[count - 1] = keepsake;
    *second = found[1];
    return count > MAX_OF_A_KIND ? found[0] : NULL;
}

static int add_bounded(struct keepsakes *keepsakes, keepsake_list *list,
                       const struct record *record)
{
    struct dropped *dropped = &keepsakes->dropped;
    struct keepsake *second;

    if (record->kind == RECORD_NOTICE)
        dropped->has_blind_spots |= record->notice.hides_events;
    if (add(keepsakes, list, record))
        return -1;
    struct keepsake *oldest = oldest_if_full(list, record->kind, &second);
    if (!oldest)
        return 0;
    if (record->kind == RECORD_LOSS) {
        second->record.loss.events += oldest->record.loss.events;
        second->record.loss.since = MIN(second->record.loss.since, oldest->record.loss.since);
    }
    dropped->has_blind_spots |= record->kind == RECORD_GAP && oldest->record.gap.hides_blocks;
    dropped->notices += record->kind == RECORD_NOTICE;
    remove_at(list, oldest);
    return 0;
}

static void end_process(struct keepsakes *keepsakes, keepsake_list *list)
{
    keepsakes->dropped.processes += list->count > 0;
    array_for_each (keepsake, list)
        if (keepsake->record.kind == RECORD_LOSS)
            keepsakes->dropped.lost_events += keepsake->record.loss.events;
    release_all(list);
}

int keepsakes_take(struct keepsakes *keepsakes, const struct record *record)
{
    if (record->kind == RECORD_PROCESS && array_push(&keepsakes->by_process, (keepsake_list){0}))
        return -1;
    keepsake_list *list =
        record->process ? &keepsakes->by_process.items[record->process - 1] : &keepsakes->run;
    bool has_ended = record->process && !list->count && record->kind != RECORD_PROCESS;

    switch (record->kind) {
    case RECORD_PROCESS_END:
        end_process(keepsakes, list);
        return 0;
    case RECORD_PROCESS:
    case RECORD_MAPPING:
    case RECORD_FACT:
    case RECORD_MARKER:
        return has_ended ? 0 : add(keepsakes, list, record);
    case RECORD_LOSS:
        keepsakes->dropped.lost_events += has_ended ? record->loss.events : 0;
        return has_ended ? 0 : add_bounded(keepsakes, list, record);
    case RECORD_NOTICE:
    case RECORD_GAP:
        return add_bounded(keepsakes, &keepsakes->run, record);
    default:
        return 0;
    }
}

static int compare_keepsakes(const void *left, const void *right)
{
    const struct keepsake *a = left, *b = right;

    return COMPARE(a->record.time, b->record.time) ?: COMPARE(a->order, b->order);
}

static int gather(keepsake_list *all, const keepsake_list *list, uint64_t now)
{
    array_for_each (keepsake, list) {
        if (array_push(all, *keepsake))
            return -1;
        if (keepsake->record.kind == RECORD_MAPPING ||
            (keepsake->record.kind == RECORD_FACT && keepsake->record.process))
            array_last(all)->record.time = now;
    }
    return 0;
}

int keepsakes_push(struct keepsakes *keepsakes, uint64_t now, const struct sink *sink)
{
    keepsake_list all = {0}; /* borrows the texts */
    int result = gather(&all, &keepsakes->run, now);

    array_for_each (list, &keepsakes->by_process)
        result = result ?: gather(&all, list, now);
    array_sort(&all, compare_keepsakes);
    array_for_each (keepsake, &all)
        result = result ?: sink->push(sink->context, &keepsake->record);
    array_free(&all);
    return result;
}
