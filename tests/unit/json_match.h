#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>

/* An object can have more members than are expected. */
bool json_covers(const cJSON *found, const cJSON *expected);
