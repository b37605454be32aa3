/* A JSON document that is streamed: only one item of one list is in memory at a time. */
#pragma once

#include "analysis/summary.h"

#include <cjson/cJSON.h>
#include <stdio.h>

#define SCHEMA_VERSION 1

struct json {
    FILE *out;
    const struct summary *summary;
    bool list_has_items;
    bool failed; /* memory ran out somewhere; cJSON accepts the NULLs that follow */
};

/* `key` is a constant, or NULL when the parent is an array. */
cJSON *json_add(struct json *json, cJSON *parent, const char *key, cJSON *value);
void json_add_null(struct json *json, cJSON *object, const char *key);
void json_add_bool(struct json *json, cJSON *object, const char *key, bool value);
void json_add_integer(struct json *json, cJSON *object, const char *key, uint64_t value);
void json_add_signed(struct json *json, cJSON *object, const char *key, int64_t value);
void json_add_integer_if(struct json *json, cJSON *object, const char *key, bool known,
                         uint64_t value);
void json_add_text(struct json *json, cJSON *object, const char *key, const char *text);
cJSON *json_create_text(const char *text);

void json_begin_list(struct json *json, const char *key);
/* Takes over the item. */
void json_write_item(struct json *json, cJSON *item);
void json_end_list(const struct json *json);
