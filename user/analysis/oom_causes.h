/* Weighs what filled the device at each failure. */
#pragma once

#include "analysis/oom.h"

/* Replays the capture once. The failures must be in order of time. */
int ooms_judge(const struct summary *summary, struct post_mortems *ooms);
