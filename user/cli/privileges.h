/*
 * Giving up root once tracing is over. Every thread takes the ids of the user who ran sudo, if one
 * did, and loses its capabilities. One is kept only for an output folder that is closed without it.
 */
#pragma once

#include "base/safe_file.h"
#include "cli/options.h"
#include "target/sudo.h"

/* Any thread that may outlive the recording must have called it, or have a parent that did. */
void privileges_listen(void);
/* Does not wait for a thread that is in the kernel, as one that removes a probe is. */
int privileges_end_after_tracing(const struct user_context *user, const struct folder *output);

/* For a command that only reads. It can open any file until the second call. */
int privileges_keep_only_reading(const struct options *options);
void privileges_end_reading(void);
