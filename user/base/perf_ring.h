/* The mapped buffer of a perf event: a control page, and then data that wraps around. */
#pragma once

#include "base/util.h"

#include <linux/perf_event.h>

/* `size` is a power of two pages. NULL with errno set. */
struct perf_event_mmap_page *perf_ring_map(int fd, size_t size);
void perf_ring_unmap(struct perf_event_mmap_page *control, size_t size);
void perf_ring_copy(const struct perf_event_mmap_page *control, void *to, uint64_t position,
                    size_t size);
