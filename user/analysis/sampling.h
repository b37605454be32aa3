/* What --sample-stacks means for verdicts and findings. docs/sampling.md has the rules. */
#pragma once

#include "analysis/summary.h"

/* In standard errors: what a site must gain to be called a leak. */
#define CLEAR_GAIN 4
/* Half as many drawn blocks make such a gain, but that many are not sure to be drawn. */
#define HIDDEN_LEAK_BLOCKS (UINT64_C(2) * CLEAR_GAIN * CLEAR_GAIN)

/* Its history depends on which blocks were drawn. */
bool judged_by_chance(const struct judgement *judgement);
/* The exact history of the book's blocks that were in a draw keeps growing. */
bool small_blocks_grow(const struct summary *summary, const struct book *book);
/* What a leaking site holds. It may be a replay's, at any instant. */
uint64_t leaked_bytes(const struct site *site, const struct judgement *judgement);

/* Takes back the verdicts that chance could explain. Call it once every site has one. */
void sampling_review_verdicts(struct summary *summary);
/* Adds to a finding what its figures are worth. */
int sampling_qualify(const struct summary *summary, struct finding *finding);
bool finding_is_estimated(const struct finding *finding);
