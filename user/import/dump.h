/* Imports msLeaks and msMemScope dumps, and our own exports in their format. */
#pragma once

#include "base/array.h"
#include "capture/record.h"

/* What tells one run's dumps from another's. */
struct dump_extent {
    uint64_t events;
    uint64_t first_ns, last_ns; /* by the wall clock; 0 without events */
    ARRAY(uint32_t) pids;       /* the caller frees it */
};

/* The files are CSV or db, all of one host. A row that several of them have counts once. */
int dump_import(const char *const *paths, size_t count, const struct sink *sink,
                struct dump_extent *extent);
