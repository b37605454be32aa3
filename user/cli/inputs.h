/* Turns the INPUTs of a command line into one open capture. */
#pragma once

#include "cli/options.h"
#include "cli/run_folder.h"

struct inputs {
    struct capture_file capture;
    /* The command's, with an INPUT's @STEP as --steps. Read the capture with these. */
    struct options options;
    struct step_choice step; /* owns what @STEP chose */
};

/*
 * Each word is a capture, a vendor dump, a snapshot or a folder, with an optional @STEP. `options`
 * is borrowed. After a failure there is nothing to close.
 */
int inputs_open(struct inputs *inputs, const struct options *options, const char *const *words,
                size_t count);
void inputs_close(struct inputs *inputs);
