/* The views that `report` can print. */
#pragma once

#include "analysis/summary.h"
#include "output/view_options.h"

#include <stdio.h>

enum notation {
    AS_TEXT,
    AS_JSON,
    AS_CSV
};

struct view_request {
    FILE *out;
    FILE *notes; /* for remarks that have no place in a CSV */
    const struct summary *summary;
    const struct view_options *options;
    enum notation notation;
    bool colour;
    unsigned width; /* in columns; 0 means 100 */
};

struct view {
    const char *name, *purpose;
    /* The caller checks the stream. */
    int (*write)(const struct view_request *request);
    bool compares_sites; /* the summary must */
};

/* Ends with a row whose name is NULL. The first is the default. */
extern const struct view views[];

/* NULL, with no message, for an unknown name. */
const struct view *view_by_name(const char *name);
