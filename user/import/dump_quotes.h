/*
 * The vendor does not write valid CSV: it never doubles a quote in a mark, and never quotes a comma
 * in another name. The columns after the Name are regular enough to show where it ends.
 */
#pragma once

#include <stdbool.h>

enum name_state {
    NAME_IS_VALID, /* or else it cannot be mended */
    NAME_IS_RAW,   /* it is the text from `start` to `end`, and needs quoting */
    NAME_GOES_ON,  /* onto the next line */
};

struct raw_name {
    enum name_state state;
    const char *field, *start, *end, *rest; /* `rest` begins with the comma after it */
};

/* For the beginning of a row whose columns are in the vendor's order, with commas. */
struct raw_name find_raw_name(const char *row);
/* It begins with an ID and an Event. */
bool looks_like_row(const char *line, char separator);
