#include "base/spool.h"

#include "base/error.h"
#include "base/scratch.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>

#define PAGE_BYTES 8192

static_assert(SPOOL_MEMORY_BYTES % PAGE_BYTES == 0, "a page is in memory or in the file");

static int store_write(struct spool_store *store, uint64_t offset, const void *bytes, size_t size)
{
    if (offset < SPOOL_MEMORY_BYTES) {
        memcpy(store->memory.items + offset, bytes, size);
        return 0;
    }
    errno = ENOSPC; /* a short write sets none */
    ssize_t written = pwrite(store->fd, bytes, size, (off_t)(offset - SPOOL_MEMORY_BYTES));
    return written == (ssize_t)size ? 0 : fail_scratch();
}

static int store_read(const struct spool_store *store, uint64_t offset, void *bytes, size_t size)
{
    if (offset < SPOOL_MEMORY_BYTES) {
        memcpy(bytes, store->memory.items + offset, size);
        return 0;
    }
    errno = EIO;
    if (pread(store->fd, bytes, size, (off_t)(offset - SPOOL_MEMORY_BYTES)) == (ssize_t)size)
        return 0;
    return fail("cannot read a temporary file in %s: %m; set TMPDIR to another folder",
                scratch_place());
}

static int store_add_page(struct spool_store *store)
{
    if (store->size < SPOOL_MEMORY_BYTES && array_reserve(&store->memory, store->size + PAGE_BYTES))
        return -1;
    if (store->size == SPOOL_MEMORY_BYTES && (store->fd = scratch_file()) < 0)
        return -1;
    store->size += PAGE_BYTES;
    return 0;
}

void spool_store_free(struct spool_store *store)
{
    if (store->size > SPOOL_MEMORY_BYTES)
        close(store->fd);
    array_free(&store->memory);
    store->size = 0;
}

static size_t items_per_page(const struct spool *spool)
{
    return PAGE_BYTES / spool->item_size;
}

static int store_tail(struct spool *spool)
{
    uint64_t offset = spool->store->size;

    if (store_add_page(spool->store) ||
        store_write(spool->store, offset, spool->tail.items, spool->tail.count) ||
        array_push(&spool->pages, offset))
        return -1;
    spool->tail.count = 0;
    return 0;
}

int spool_push(struct spool *spool, const void *item)
{
    if ((spool->tail.count + spool->item_size > PAGE_BYTES && store_tail(spool)) ||
        array_reserve(&spool->tail, spool->tail.count + spool->item_size))
        return -1;
    memcpy(spool->tail.items + spool->tail.count, item, spool->item_size);
    spool->tail.count += spool->item_size;
    spool->count++;
    return 0;
}

int spool_replace(struct spool *spool, uint64_t index, const void *item)
{
    uint64_t page = index / items_per_page(spool);
    size_t within = index % items_per_page(spool) * spool->item_size;

    if (page < spool->pages.count)
        return store_write(spool->store, spool->pages.items[page] + within, item, spool->item_size);
    memcpy(spool->tail.items + within, item, spool->item_size);
    return 0;
}

static int fetch(struct spool_cursor *cursor)
{
    const struct spool *spool = cursor->spool;
    uint64_t page = cursor->fetched / items_per_page(spool);
    size_t first = cursor->fetched % items_per_page(spool), within = first * spool->item_size;
    size_t count = MIN(items_per_page(spool) - first, spool->count - cursor->fetched);

    count = MIN(count, sizeof(cursor->buffer) / spool->item_size);
    cursor->fetched += count;
    cursor->taken = 0;
    cursor->held = count * spool->item_size;
    if (page < spool->pages.count)
        return store_read(spool->store, spool->pages.items[page] + within, cursor->buffer,
                          cursor->held);
    memcpy(cursor->buffer, spool->tail.items + within, cursor->held);
    return 0;
}

int spool_next(struct spool_cursor *cursor, void *item)
{
    if (cursor->taken == cursor->held) {
        if (cursor->fetched == cursor->spool->count)
            return 0;
        if (fetch(cursor))
            return -1;
    }
    memcpy(item, cursor->buffer + cursor->taken, cursor->spool->item_size);
    cursor->taken += cursor->spool->item_size;
    return 1;
}

void spool_free(struct spool *spool)
{
    array_free(&spool->pages);
    array_free(&spool->tail);
    spool->count = 0;
}
