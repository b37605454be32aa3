/* What the summary says of pools, owners and scans. Each adds members to an item of its list. */
#pragma once

#include "output/json.h"

void json_add_process_figures(struct json *json, cJSON *item, const struct process *process);
void json_add_pool_figures(struct json *json, cJSON *item, const struct book *book);
void json_add_site_figures(struct json *json, cJSON *item, const struct site *site);
/* The document's members `from_ns` and `to_ns`. */
void json_write_time_range(const struct json *json);
