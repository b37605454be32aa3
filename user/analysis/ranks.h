/* The ranks of one job side by side, and the ones that are unlike the others. */
#pragma once

#include "analysis/ranks_lineup.h"
#include "analysis/summary.h"

/* A rank's memory of one kind. Its helper processes share its rank, so the largest book speaks. */
struct rank {
    const struct book *book;
    const char *host; /* NULL if unknown */
    struct lineup lineup;
    uint64_t first_step; /* counted from the first that any rank saw; 0 for LINEUP_NONE */
    /* Its book's peak, unless the ranks saw different steps: then the peak in these, else 0. */
    uint64_t compared_peak, compared_from, compared_to;
    bool compared_as_rise; /* above its level as those steps began */
    bool is_left_out;      /* it saw none of them, as far as is known */
    uint64_t median_peak;  /* among the ranks, for this kind of memory */
    size_t peers;          /* with itself */
    size_t leaking_peers;  /* at its odd site */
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
/* For ranks_of(), with the ranks of one kind of memory. */
int ranks_line_up(struct rank *ranks, size_t count);
int rank_findings(struct summary *summary, finding_list *findings);

static inline bool rank_is_odd(const struct rank *rank)
{
    return rank->has_odd_peak || rank->has_odd_leak;
}
