/*
 * Reads a pickle of plain data, protocols 2 to 5. It runs nothing, and refuses any other opcode by
 * name. A value that the memo repeats is shared, so containers can even hold themselves.
 */
#pragma once

#include "base/array.h"
#include "base/util.h"

#include <stdio.h>

#define PICKLE_MAX_VALUES 200000000 /* also of the items in one container, and on the stack */
#define PICKLE_MAX_DEPTH 1000       /* of containers that are being filled */
#define PICKLE_MAX_TEXT (16 << 20)
#define PICKLE_MAX_KEYS 256 /* that are searched in one dictionary */

enum pickle_type {
    PICKLE_NONE,
    PICKLE_INTEGER, /* from 0 to 2^64 - 1, or a boolean */
    PICKLE_OTHER,   /* any other number, or bytes */
    PICKLE_TEXT,
    PICKLE_LIST, /* or a tuple or a set */
    PICKLE_DICT, /* its items are keys and values in turn */
};

/* An index of a pickle's values. 0 is None. */
typedef uint32_t pickle_ref;

struct pickle_value {
    enum pickle_type type;
    uint32_t count;
    union {
        uint64_t integer;
        char *text;
        pickle_ref *items;
    };
};

struct pickle {
    ARRAY(struct pickle_value) values;
    pickle_ref root;
};

/* Free the pickle either way. `path` is for messages. */
int pickle_read(struct pickle *pickle, FILE *in, const char *path);
void pickle_free(struct pickle *pickle);

static inline const struct pickle_value *pickle_at(const struct pickle *pickle, pickle_ref value)
{
    return &pickle->values.items[value];
}

/* Each gives None, NULL, false or no items for a value that is missing or of another type. */
pickle_ref pickle_get(const struct pickle *pickle, pickle_ref dict, const char *key);
const char *pickle_get_text(const struct pickle *pickle, pickle_ref dict, const char *key);
bool pickle_get_integer(const struct pickle *pickle, pickle_ref dict, const char *key,
                        uint64_t *value);
const struct pickle_value *pickle_items(const struct pickle *pickle, pickle_ref list);
