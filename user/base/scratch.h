/* Temporary files that have no name, so that nothing is left however the program ends. */
#pragma once

#include <limits.h>

/* $TMPDIR, or /tmp. */
const char *scratch_place(void);
int scratch_file(void);
/* For a library that needs a path. Unlink it as soon as that has opened it. */
int scratch_file_named(char path[PATH_MAX]);
/* For a failed write to one, with errno set. */
int fail_scratch(void);
