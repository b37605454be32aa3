#pragma once

#include "base/util.h"

/* cJSON takes about 80 bytes for each. */
#define MAX_JSON_VALUES 16000000

/* Tells, before it is parsed, whether a document may have too many. */
static inline bool json_has_too_many_values(const char *json, size_t size)
{
    size_t count = 0;

    for (size_t i = 0; i < size && count <= MAX_JSON_VALUES; i++)
        count += json[i] == ',' || json[i] == '[' || json[i] == '{';
    return count > MAX_JSON_VALUES;
}
