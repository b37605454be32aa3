/* The readings of a capture that a summary is made from. */
#pragma once

#include "analysis/summary.h"

/* Fills in the summary's start, names, blind spots, step plans and ledger. */
int passes_read(struct summary *summary, struct progress *progress);
/* The same without the ledger. The onlooker sees each record, and can end the pass by failing. */
int passes_survey(struct summary *summary, const struct sink *onlooker);
/* Feeds a new ledger the records of the first pass, without the frees that are known to fail. */
struct ledger *passes_book(const struct summary *summary, const struct observer *observer,
                           struct progress *progress);
