/* Every option: its spelling, its help, and how its value is read. */
#pragma once

#include "cli/options.h"

struct option_row {
    const char *name;
    char letter;
    unsigned commands; /* enum command */
    const char *value; /* what the help calls it; NULL for a switch */
    const char *help;
    /* Reads the value, or one item of it if it is a list. A message says what was expected. */
    int (*read)(struct options *options, const char *text);
    bool is_list;
    unsigned switch_offset; /* of the bool that a switch sets */
};

/* Ends with a row whose name is NULL. */
extern const struct option_row option_rows[];

#define MAX_OPTION_ROWS 64
