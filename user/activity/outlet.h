/* Hands records to the program's callbacks, one by one or in its buffers. */
#pragma once

#include "activity/convert.h"

#include <stdatomic.h>

struct outlet {
    msleaks_record_fn on_record; /* or else the next two */
    msleaks_request_fn request;
    msleaks_complete_fn complete;
    void *context;

    char *buffer; /* that was requested and is not yet completed, or NULL */
    size_t size, used;
    uint64_t buffered; /* the records in it that count */

    atomic_uint_least64_t delivered, dropped[KIND_LIMIT];
    char complaint[256]; /* about the first buffer that could not be used, or "" */
};

/* False if the record was dropped. */
bool outlet_take(struct outlet *outlet, const struct msleaks_record *record);
void outlet_flush(struct outlet *outlet);
/* Whether this thread is inside one of its callbacks. */
bool outlet_is_calling(const struct outlet *outlet);
