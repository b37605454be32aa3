/* Reads the records of a capture file. Any bytes at all give either valid records or an error. */
#pragma once

#include "capture/progress.h"
#include "capture/record.h"

#define CAPTURE_WHOLE_FILE UINT64_MAX

/*
 * Pushes the records of the whole chunks within the first *length bytes, then sets *length to where
 * the last of them ended. The descriptor's position is not used. `path` is for messages.
 */
int capture_read(const char *path, int fd, uint64_t *length, const struct sink *sink,
                 struct progress *progress);
