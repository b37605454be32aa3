/* The summary as JSON, for scripts. */
#pragma once

#include "output/json.h"

#include <stdio.h>

/* Fails only when memory runs out: the caller checks the stream. */
int summary_json_write(FILE *out, const struct summary *summary);
/* The same, with the members that `write_more` adds. */
int summary_json_write_with(FILE *out, const struct summary *summary,
                            void (*write_more)(struct json *json, const void *context),
                            const void *context);
