#include "analysis/api_stats.h"

const char *api_category_name(enum api_category category)
{
    static const char *const names[API_CATEGORY_COUNT] = {
        [API_OTHER] = "other",   [API_MEMORY] = "memory", [API_COPY] = "copy",
        [API_SET] = "set",       [API_LAUNCH] = "launch", [API_SYNC] = "sync",
        [API_STREAM] = "stream", [API_EVENT] = "event",   [API_COLLECTIVE] = "collective",
    };

    return names[category];
}

const char *copy_direction_name(enum copy_direction direction)
{
    static const char *const names[COPY_DIRECTION_COUNT] = {
        [COPY_HOST_TO_HOST] = "host to host",
        [COPY_HOST_TO_DEVICE] = "host to device",
        [COPY_DEVICE_TO_HOST] = "device to host",
        [COPY_DEVICE_TO_DEVICE] = "device to device",
    };

    return names[direction];
}
