/* The lines of a UTF-8 file, whichever line ends it has. */
#pragma once

#include "base/util.h"

#include <stdio.h>

struct text_lines {
    const char *path;
    FILE *in;
    char line_end;
    uint64_t number;
    char *text; /* with its line end, if it has one */
    size_t length, capacity;
    bool is_held; /* the next call gives this line again */
};

int text_lines_open(struct text_lines *lines, const char *path);
/* Gives 1 with a line, 0 at the end, or -1. */
int text_lines_next(struct text_lines *lines);
void text_lines_close(struct text_lines *lines);
