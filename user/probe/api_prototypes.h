/* The functions that a bare --api times, and what their arguments mean. Each returns a status. */
#pragma once

#include "calls/api.h"
#include "capture/record.h"

struct api_prototype {
    const char *name;
    enum api_category category;
    uint8_t arguments[API_ARG_COUNT]; /* positions in the prototype, from 1; 0 if it has none */
};

/* NULL for any other function. */
const struct api_prototype *api_prototype_of(const char *name);
enum copy_direction api_copy_direction(const struct api_prototype *prototype, uint32_t kind);
