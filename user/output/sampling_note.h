/* How the outputs say that stacks were sampled. */
#pragma once

#include "output/sheet.h"

/* For a view that ranks or adds up sites. Call it first: it adds `estimated` to the JSON. */
void note_estimates(struct sheet *sheet, uint64_t sample_bytes);
/* For a view that goes by single blocks. */
void note_sampled_blocks(struct sheet *sheet);
