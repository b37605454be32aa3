/* The calls that --api timed, and what they made, in a Chrome trace. */
#pragma once

#include "output/trace_files.h"

/* Writes a timed call, or a block's event that is tied to one. It ignores other events. */
int trace_api_push(const struct trace *trace, const struct event *event);
