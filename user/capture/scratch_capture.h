/* A capture in a temporary file. */
#pragma once

#include "capture/record.h"

/* The descriptor of a new capture, which holds what `produce` pushes. */
int scratch_capture(int (*produce)(void *context, const struct sink *sink), void *context);
