#include "record/ring.h"

#include "base/error.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPINS_BEFORE_SLEEP 10000

int ring_map(struct ring *ring, int fd, uint64_t size)
{
    size_t page = (size_t)getpagesize();
    /* The kernel maps the data twice in a row, so that no record wraps. */
    uint8_t *shared = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, (off_t)page);
    void *consumer = shared == MAP_FAILED
                         ? MAP_FAILED
                         : mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (consumer == MAP_FAILED) {
        fail("cannot map the event ring: %m; try a smaller --buffer");
        if (shared != MAP_FAILED)
            munmap(shared, page + 2 * size);
        return -1;
    }
    *ring = (struct ring){size, consumer, (const uint64_t *)shared, shared + page};
    return 0;
}

void ring_unmap(struct ring *ring)
{
    size_t page = (size_t)getpagesize();

    if (!ring->consumer)
        return;
    munmap(ring->consumer, page);
    munmap((void *)ring->producer, page + 2 * ring->size);
    ring->consumer = NULL;
}

static uint32_t wait_for_commit(const uint32_t *header)
{
    uint32_t length;

    /* A probe takes a microsecond, unless it was preempted. */
    for (unsigned spins = 0;
         (length = __atomic_load_n(header, __ATOMIC_ACQUIRE)) & BPF_RINGBUF_BUSY_BIT; spins++)
        if (spins > SPINS_BEFORE_SLEEP)
            usleep(50);
    return length;
}

int ring_drain(struct ring *ring, record_visitor *visit, void *context)
{
    uint64_t end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
    uint64_t position = *ring->consumer, released = position;
    int status = 0;

    while (!status && position < end) {
        const uint8_t *header = ring->data + (position & (ring->size - 1));
        uint32_t length = wait_for_commit((const uint32_t *)header);

        status = visit(context, header + BPF_RINGBUF_HDR_SZ, length);
        position += roundup(length + BPF_RINGBUF_HDR_SZ, 8);
        /* Every probe reads this word, so each store costs the target a cache miss. */
        if (position - released >= ring->size / 256 || position >= end) {
            __atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
            released = position;
        }
    }
    return status;
}
