/* The pieces that more than one JSON document has. */
#pragma once

#include "output/json.h"

void json_add_module(struct json *json, cJSON *object, const char *path);
void json_add_book_key(struct json *json, cJSON *object, const struct book *book);
void json_add_site_id(struct json *json, cJSON *object, uint64_t id);
/* `native`, `python`, and what is missing from them. */
void json_add_stacks(struct json *json, cJSON *object, const struct site *site);

void json_add_step_source(struct json *json, cJSON *object, const struct steps *steps);
cJSON *json_add_step_row(struct json *json, cJSON *rows, const struct step_row *row);
/* The document's members `steps`, `step_on` and `chosen_steps`. */
void json_write_steps(struct json *json);
