/* What other outputs show of the calls that --api timed. */
#pragma once

#include "analysis/api_stats.h"
#include "output/json.h"
#include "output/screen.h"

struct api_sentence {
    char text[768];
};

/* Answers whether the job is host-bound, and on which call. It can hold the job's own text. */
struct api_sentence api_verdict_sentence(const struct api_stats *stats);
/* What the probes themselves add. */
struct api_sentence api_cost_sentence(const struct api_stats *stats);

/* The overview's lines. There are none without --api. */
int view_api_overview(struct screen *screen, const struct summary *summary);
/* The summary's `api` list, by process, and `api_cost`. */
int json_write_api(struct json *json);
