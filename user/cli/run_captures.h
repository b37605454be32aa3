/* The captures that the tracers of one --run-id have left in a folder. */
#pragma once

#include "cli/run_folder.h"

typedef ARRAY(struct capture_file) capture_list; /* only their paths and stamps are set */

/*
 * Lists the newest run of an output folder, or of its latest/, with every segment, oldest first.
 * The list stays empty if that run has no id. Release it with array_free(), also after a failure.
 */
int run_captures_list(const char *folder, capture_list *captures);
