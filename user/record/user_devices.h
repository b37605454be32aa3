/* A pool numbers devices as the job sees them. A capture has the driver's numbers. */
#pragma once

#include "record/decode.h"

#define MAX_USER_DEVICES 128

/* All zeroes knows none. */
struct user_devices {
    struct user_device {
        enum {
            USER_DEVICE_UNSEEN,
            USER_DEVICE_ASSUMED, /* from the environment */
            USER_DEVICE_LEARNT,  /* from a block inside one of the HAL's */
        } state;
        int32_t driver_id;
    } by_user_id[MAX_USER_DEVICES];
};

/* `address` is of a block on that device, or 0. A doubtful or corrected answer gets a notice. */
int user_devices_resolve(struct user_devices *devices, const struct call *call, unsigned user_id,
                         uint64_t address, int32_t *driver_id);
/* What a value of ASCEND_RT_VISIBLE_DEVICES makes of a user's id, or DEVICE_UNKNOWN. */
int32_t visible_device(const char *list, unsigned user_id);
