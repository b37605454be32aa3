/* Reads a source file as a traced process would. */
#pragma once

#include "capture/record.h"
#include "target/live_process.h"

/* NULL, with no message, if the process has ended or has begun another program. */
struct viewpoint *viewpoint_of(const struct live_process *process);
/* With SOURCE_STORED, `text` is the whole file, to be freed. */
enum source_outcome viewpoint_read(const struct viewpoint *viewpoint, const char *path,
                                   char **text);
