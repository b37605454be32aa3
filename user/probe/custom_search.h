/* Finds the pairs that --probe describes. */
#pragma once

#include "probe/search.h"

/* A pair that cannot be probed whole gives one entry, with the problem. */
int custom_search(struct elf_file *file, const struct search_request *request, found_probes *found);
