/* Allocations by the library that made them: that of the first frame outside the allocator. */
#pragma once

#include "analysis/summary.h"

/* Remembers each site's library. */
struct callers {
    const struct summary *summary;
    struct map libraries;
};

#define CALLERS_OF(summary) ((struct callers){summary, MAP_OF(const char *)})

/* A path, or a phrase in brackets, that lasts as long as the summary. NULL when memory runs out. */
const char *callers_library(struct callers *callers, const struct site *site);
void callers_free(struct callers *callers);
/* The function that the job called for the block, or NULL if unknown. */
const char *called_function(const struct dictionary *dictionary, const struct block *block);

/* Of the blocks that were allocated in a range. The persistent ones were not freed by its end. */
struct tally {
    uint64_t allocations, bytes, persistent, persistent_bytes;
};

struct library_tally {
    const struct book *book;
    const char *library; /* NULL in a book's total */
    struct tally tally;
};

typedef ARRAY(struct library_tally) library_tallies;

int tallies_add_site(library_tallies *tallies, struct callers *callers, const struct site *site,
                     struct tally tally);
/* Leaves one row for each library of each book, most persistent bytes first, and then its total. */
int tallies_finish(library_tallies *tallies);
/* Both steps, for the summary's sites. */
int tallies_of_summary(library_tallies *tallies, const struct summary *summary);

/* An unmap can split one mapping into two persistent blocks. */
static inline uint64_t tally_freed(const struct tally *tally)
{
    return tally->allocations - MIN(tally->persistent, tally->allocations);
}
