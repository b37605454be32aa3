/* Every option: its spelling, its help, and how its value is read. */
#pragma once

#include "cli/options.h"

struct option_row {
    const char *name;
    char letter;
    unsigned commands; /* enum command */
    const char *value; /* what the help calls it; NULL for a switch */
    const char *help;  /* NULL leaves it out of the help */
    /* Reads the value, or one item of it if it is a list. A message says what was expected. */
    int (*read)(struct options *options, const char *text);
    bool is_list;
    bool value_is_optional; /* it then follows a =, and `read` gets NULL without one */
    unsigned switch_offset; /* of the bool that a switch sets */
    const char *refusal;    /* why it cannot be used, or NULL */
};

/* Each ends with a row whose name is NULL. */
extern const struct option_row record_options[], filter_options[], output_options[], view_options[],
    holders_options[], diagnosis_options[], compare_options[], hotspots_options[], vendor_options[],
    days_options[], live_options[];

/* Counts through every topic's rows, and gives NULL past the last. */
const struct option_row *option_row_at(size_t index);
int read_pid(const char *text, uint64_t *pid);

#define MAX_OPTION_ROWS 128

#define SWITCH(member) .switch_offset = offsetof(struct options, member)
#define LIST(reader) reader, .is_list = true
#define WRITERS (COMMAND_RECORD | COMMAND_EXPORT | COMMAND_COMPARE)
#define REPORTERS (COMMAND_RECORD | COMMAND_REPORT)
#define ALL_COMMANDS (~0U)
