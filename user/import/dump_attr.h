/* The Attr cell: {key:value,...} in a CSV, and JSON in a db. */
#pragma once

#include "import/dump_row.h"

#define MAX_ATTRIBUTES 32

struct attributes {
    const struct dump_row *row;
    size_t count;
    struct {
        const char *key, *value;
        char number[24]; /* holds the value if JSON gave a number */
    } items[MAX_ATTRIBUTES];
    struct cJSON *json;
};

/* Overwrites the cell. Free the attributes either way. */
int attributes_parse(struct attributes *attributes, struct dump_row *row);
void attributes_free(struct attributes *attributes);

/* NULL if the key is missing or its value is empty. */
const char *attribute(const struct attributes *attributes, const char *key);
bool attribute_is(const struct attributes *attributes, const char *key, const char *value);
/* Leaves the value as it is if the key is missing. */
int attribute_number(const struct attributes *attributes, const char *key, uint64_t *value);
