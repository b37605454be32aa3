#include "base/perf_ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct perf_event_mmap_page *perf_ring_map(int fd, size_t size)
{
    void *pages =
        mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return pages == MAP_FAILED ? NULL : pages;
}

void perf_ring_unmap(struct perf_event_mmap_page *control, size_t size)
{
    if (control)
        munmap(control, (size_t)getpagesize() + size);
}

void perf_ring_copy(const struct perf_event_mmap_page *control, void *to, uint64_t position,
                    size_t size)
{
    const uint8_t *data = (const uint8_t *)control + control->data_offset;
    size_t start = position & (control->data_size - 1);
    size_t before_wrap = MIN(size, control->data_size - start);

    memcpy(to, data + start, before_wrap);
    memcpy((uint8_t *)to + before_wrap, data, size - before_wrap);
}
