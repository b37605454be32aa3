/* The steps view as JSON. */
#pragma once

#include "analysis/summary.h"

#include <stdio.h>

/* Fails only when memory runs out: the caller checks the stream. */
int steps_json_write(FILE *out, const struct summary *summary);
