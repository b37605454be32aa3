/* The page of a comparison. */
#pragma once

#include "output/compare_outputs.h"

/* The caller checks the stream. */
int compare_page_write(FILE *out, const struct compared *compared);
