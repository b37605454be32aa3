/*
 * Reads the BPF ring. libbpf's reader cannot stop at a chosen position, which bounded batches and
 * the merge with task events both need.
 */
#pragma once

#include "record/backend.h"

struct ring {
    uint64_t size;
    uint64_t *consumer;
    const uint64_t *producer;
    const uint8_t *data;
};

int ring_map(struct ring *ring, int fd, uint64_t size);
void ring_unmap(struct ring *ring);
/* Visits every record that was begun before this call, waiting for those still being written. */
int ring_drain(struct ring *ring, record_visitor *visit, void *context);
