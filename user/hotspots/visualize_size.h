/* How much a visualize_data.bin comes to once all of it is shown. */
#pragma once

#include "hotspots/visualize.h"

struct shown_size {
    const struct visualize *data;
    uint64_t file_size, size;
};

/* Fails once the sum is out of all proportion to the file. */
int shown_size_add(struct shown_size *shown, const struct visualize_file *file);
