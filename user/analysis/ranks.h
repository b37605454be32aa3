/* The ranks of one job side by side, and the ones that are unlike the others. */
#pragma once

#include "analysis/summary.h"

/* A rank's memory of one kind. Its helper processes share its rank, so the largest book speaks. */
struct rank {
    const struct book *book;
    const char *host;     /* NULL if unknown */
    uint64_t median_peak; /* among the ranks, for this kind of memory */
    size_t peers;         /* with itself */
    size_t leaking_peers; /* at its odd site */
    bool is_judged, has_growth_per_step, has_growth_per_hour;
    double bytes_per_step, bytes_per_hour;
    bool has_odd_peak, has_odd_leak;
    const struct listed_site *site; /* that makes it odd, or NULL */
    uint64_t usual_site_bytes;      /* at the peak, in the ranks that are not odd */
};

/* By layer, then devices before the host, then rank. */
typedef ARRAY(struct rank) rank_list;

/* Release with array_free(), also after a failure. */
int ranks_of(const struct summary *summary, rank_list *ranks);
int rank_findings(struct summary *summary, finding_list *findings);

static inline bool rank_is_odd(const struct rank *rank)
{
    return rank->has_odd_peak || rank->has_odd_leak;
}
