/* The segments of one run, read as one capture. */
#pragma once

#include "capture/record.h"

/* Which run a file is of, and where in it. A snapshot is a part of the segment that it copies. */
struct segment_identity {
    uint64_t run;    /* a hash */
    uint32_t number; /* 0 for a capture that is no segment */
};

struct segment_file {
    const char *name;
    int fd;
    struct segment_identity identity;
};

int segment_identify(const char *name, int fd, struct segment_identity *identity);

/*
 * Gives a new descriptor of one capture, or -1. It has the last segment and those that lead up to
 * it without a hole, since the first of them sums up all before. The files are put in order.
 */
int segments_join(struct segment_file *files, size_t count);
