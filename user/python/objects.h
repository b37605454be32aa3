/* Decodes copies of CPython's objects. They come from the target, so nothing in them is trusted. */
#pragma once

#include "base/util.h"
#include "python_event.h"

/* A str as UTF-8, cut to fit. False if the bytes are not one. */
bool python_decode_string(const struct python_layout *layout, const uint8_t *object, size_t size,
                          char *text, size_t text_size);

struct line_table {
    unsigned minor; /* of the Python version */
    const uint8_t *bytes;
    size_t size;
    bool cut; /* these are only its first bytes */
    uint32_t first_line;
};

/* The line of a frame's position, in the version's own unit. 0 if it has none. */
uint32_t python_line_at(const struct line_table *table, uint32_t position);
