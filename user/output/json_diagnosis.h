/* The diagnosis within the summary's JSON. */
#pragma once

#include "output/json.h"

/* The document's members `scope`, `findings`, `gates`, `unused_suppressions` and `devices`. */
void json_write_diagnosis(struct json *json);
/* A site's verdict, with its reason, rates, lifetimes and history. */
void json_add_judgement(struct json *json, cJSON *site, const struct listed_site *listed);
