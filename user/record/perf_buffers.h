/*
 * Reads the perf buffer of each CPU, puts records together from their pieces, and merges them by
 * time. libbpf's reader empties one buffer after another, which would put a free after the reuse of
 * its address.
 */
#pragma once

#include "base/array.h"
#include "perf_backend.h"
#include "record/backend.h"

struct perf_buffer {
    uint32_t cpu;
    int fd;
    struct perf_event_mmap_page *control;
    uint64_t position, released, end;
    /* Where each errand's record is put together. Allocated at first use. */
    uint8_t *records[ERRANDS];
    /* Of the record whose last piece is at `position`. */
    uint64_t time;
};

struct perf_buffers {
    uint64_t size;    /* of each */
    uint64_t dropped; /* by the kernel, though the probes saw room */
    int bytes_read_fd;
    ARRAY(struct perf_buffer) all;
    ARRAY(struct perf_buffer *) ready; /* during a drain, those that have a record to give */
};

/* Shares `size` among the CPUs. The two maps are those of bpf/perf/emit.bpf.h. */
int perf_buffers_open(struct perf_buffers *buffers, uint64_t size, int buffers_fd,
                      int bytes_read_fd);
void perf_buffers_close(struct perf_buffers *buffers);
int perf_buffers_watch(const struct perf_buffers *buffers, int epoll_fd);
/*
 * Visits the records up to `until`, which has passed. An event that another depends on was whole in
 * its buffer before the other's time was read, so it is visited first even if its CPU lags.
 */
int perf_buffers_drain(struct perf_buffers *buffers, uint64_t until, record_visitor *visit,
                       void *context);
