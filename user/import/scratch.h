/* Temporary files that have no name, so that nothing is left however the program ends. */
#pragma once

#include "capture/record.h"

/* $TMPDIR, or /tmp. */
const char *scratch_place(void);
int scratch_file(void);
/* For a failed write to one, with errno set. */
int fail_scratch(void);

/* The descriptor of a new capture, which holds what `produce` pushes. */
int scratch_capture(int (*produce)(void *context, const struct sink *sink), void *context);
