/* Reads a segment as a report would, and gives the state that the next one begins with. */
#pragma once

#include "capture/record.h"

#include <stdatomic.h>

/*
 * Reads the first `length` bytes, and pushes records that have the segment's own ids. The last is
 * CARRIED_RUN. It fails soon after `abandoned` is set.
 */
int fold_segment(const char *path, int fd, uint64_t length, const atomic_bool *abandoned,
                 const struct sink *sink);
