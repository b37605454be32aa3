/* The summary's out-of-memory failures. */
#pragma once

#include "output/json.h"

/* The document's members `ooms` and `oom_count`. */
void json_write_ooms(struct json *json);
