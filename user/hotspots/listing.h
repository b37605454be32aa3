/* The lines of a source text. */
#pragma once

#include "base/util.h"

/* Start as {text, 1}, where the text can be NULL. It only goes forward. */
struct listing {
    const char *rest;
    uint64_t number; /* of the line that `rest` starts with */
};

/* Gives the start of a line and its length without its ending, or NULL past the last. */
const char *listing_seek(struct listing *listing, uint64_t number, size_t *length);

struct shown_line {
    char text[160];
};

/* For a terminal: tabs become spaces, and a long line is cut. False past the last line. */
bool listing_show(struct listing *listing, uint64_t number, struct shown_line *shown);
