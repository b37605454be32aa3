#include "import/timeline.h"

#include "base/error.h"
#include "base/scratch.h"

#include <unistd.h>

/* Entries come nearly in order, so each read brings the neighbours along. */
#define PAGE_ENTRIES 16
#define CACHED_PAGES 1024

struct page {
    uint32_t number; /* counted from 1 */
    struct timeline_entry entries[PAGE_ENTRIES];
};

static int open_spool(struct timeline *timeline)
{
    int fd = scratch_file();

    if (fd < 0)
        return -1;
    timeline->spool = fdopen(fd, "w");
    if (timeline->spool)
        return 0;
    close(fd);
    return fail_no_memory();
}

int timeline_add(struct timeline *timeline, const struct timeline_entry *entry)
{
    struct timeline_key key = {entry->record.time, entry->sequence, entry->record.process,
                               (uint32_t)timeline->keys.count};

    if (key.index == UINT32_MAX)
        return fail("the input has over four billion events; split it");
    if (!timeline->spool && open_spool(timeline))
        return -1;
    if (fwrite_unlocked(entry, sizeof(*entry), 1, timeline->spool) != 1)
        return fail_scratch();
    return array_push(&timeline->keys, key);
}

static int compare_keys(const void *left, const void *right)
{
    const struct timeline_key *a = left, *b = right;

    return COMPARE(a->time, b->time) ?: COMPARE(a->sequence, b->sequence) ?:
           COMPARE(a->process, b->process) ?: COMPARE(a->index, b->index);
}

static int fetch(const struct timeline *timeline, struct page *cache, uint32_t index,
                 struct timeline_entry *entry)
{
    uint32_t number = index / PAGE_ENTRIES;
    struct page *page = &cache[number % CACHED_PAGES];

    if (page->number != number + 1) {
        size_t count = MIN(PAGE_ENTRIES, timeline->keys.count - (size_t)number * PAGE_ENTRIES);
        size_t size = count * sizeof(*entry);

        if (pread(fileno(timeline->spool), page->entries, size,
                  (off_t)(number * sizeof(page->entries))) != (ssize_t)size)
            return fail_scratch();
        page->number = number + 1;
    }
    *entry = page->entries[index % PAGE_ENTRIES];
    return 0;
}

int timeline_walk(struct timeline *timeline,
                  int (*visit)(void *context, struct timeline_entry *entry), void *context)
{
    struct timeline_entry entry;
    int result = 0;

    if (timeline->spool && fflush(timeline->spool))
        return fail_scratch();
    struct page *cache = calloc(CACHED_PAGES, sizeof(*cache));
    if (!cache)
        return fail_no_memory();
    array_sort(&timeline->keys, compare_keys);
    for (size_t i = 0; i < timeline->keys.count && !result; i++)
        result =
            fetch(timeline, cache, timeline->keys.items[i].index, &entry) ?: visit(context, &entry);
    free(cache);
    return result;
}

void timeline_free(struct timeline *timeline)
{
    if (timeline->spool)
        fclose(timeline->spool);
    array_free(&timeline->keys);
}
