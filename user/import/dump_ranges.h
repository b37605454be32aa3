/*
 * A dump ends a range by its id, from any thread and in any order. In a capture, ranges nest on the
 * thread that began them. Steps keep their exact bounds, and other ranges give way.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "capture/record.h"

/* Of one process. */
struct dump_ranges {
    struct map threads; /* their open ranges */
    struct map owners;  /* the thread of each open range, by its number */
    uint64_t started;
    uint64_t unseen;   /* ranges that began before the dump, and took the first ids */
    uint64_t adjusted; /* ranges whose end was moved */
};

void dump_ranges_init(struct dump_ranges *ranges);
void dump_ranges_free(struct dump_ranges *ranges);
int dump_ranges_start(struct dump_ranges *ranges, const struct record *record,
                      const struct sink *sink);
/* The id is 0 if the row has none. */
int dump_ranges_end(struct dump_ranges *ranges, const struct record *record, uint64_t id,
                    const struct sink *sink);
