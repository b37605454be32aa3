/* What the decoders of the driver's calls keep about a process. */
#pragma once

#include "record/oom.h"
#include "record/segments.h"

struct driver_state {
    struct segments segments;
    struct oom_watch oom;
};
