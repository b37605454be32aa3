/* Several captures as one: ids renumbered, and times aligned by the wall clock. */
#pragma once

#include "capture/record.h"

struct merge_input {
    const char *name; /* for messages and notices */
    const char *host; /* stands in if the capture names none; can be NULL */
    int fd;
};

/* Memory follows the number of inputs and of their definitions, not of their events. */
int capture_merge(const struct merge_input *inputs, size_t count, const struct sink *sink);

/* Whether the first file's bytes begin the second's, as those of a copy do. Errors give false. */
bool capture_is_prefix(int fd, int longer_fd);
