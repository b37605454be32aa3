/* Lines for a terminal. Whatever they are made of, they come out as printable text. */
#pragma once

#include "base/units.h"

#include <stdbool.h>
#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_DIM,
    STYLE_CODE,
    STYLE_WARNING
};

struct screen {
    FILE *out;
    bool colour;
    unsigned width;
    bool failed; /* memory ran out */
};

/* A line that is clipped to the width. */
void screen_line(struct screen *screen, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Text that must be read whole: it is broken at spaces, with a hanging indent. */
void screen_wrapped(struct screen *screen, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* An empty line, then a title. */
void screen_section(struct screen *screen, const char *title);

struct label label_device(int32_t device);
