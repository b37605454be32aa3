/* Runs the program's commands in this process, and checks what holds for any input. */
#pragma once

#include "cli/options.h"

/* The folder to give -o. It is removed after each command. */
#define PROGRAM_OUTPUT "out"

/* `words` are split in place. Free the options either way. */
int program_parse(struct options *options, char *words, const char *separators);
/* Only for commands that read files. Gives the exit status. */
int program_run(const struct options *options);
/* Both, for a valid line whose words have spaces between them. */
int program_run_line(const char *line);
