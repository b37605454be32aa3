/* The page's file: the bundled program, then its data as one compressed JSON object. */
#pragma once

#include "output/json.h"

/* Where an array's `item` is turned into a number by `value`, they are written as one list. */
#define WRITE_COLUMN(json, key, item, array, value)                                                \
    do {                                                                                           \
        fprintf((json)->out, ",\"%s\":[", key);                                                    \
        array_for_each (item, array)                                                               \
            document_write_number((json)->out, (item) == (array)->items, (int64_t)(value));        \
        fputc(']', (json)->out);                                                                   \
    } while (0)

void document_write_number(FILE *out, bool is_first, int64_t number);
/* Adds a member to the data, and takes over its value. */
void document_add(struct json *json, const char *key, cJSON *value);
void document_add_address(struct json *json, cJSON *object, const char *key, uint64_t address);

/* `write_members` starts each with a comma. The caller checks the stream. */
int document_write(FILE *out, const struct summary *summary, const char *kind,
                   int (*write_members)(struct json *json, void *context), void *context);
