/* The summary as JSON, for scripts. */
#pragma once

#include "analysis/summary.h"

#include <stdio.h>

/* Fails only when memory runs out: the caller checks the stream. */
int summary_json_write(FILE *out, const struct summary *summary);
