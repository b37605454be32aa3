#include "record/user_devices.h"

#include "base/text.h"
#include "base/units.h"
#include "record/segments.h"
#include "target/process_memory.h"

#define VARIABLE "ASCEND_RT_VISIBLE_DEVICES"

/* The runtime takes the list up to its first bad item. It must ascend. */
int32_t visible_device(const char *list, unsigned user_id)
{
    uint64_t id, least = 0;
    char item[16];

    if (!*list)
        return (int32_t)user_id;
    while (text_next_item(&list, ",", item, sizeof(item)) &&
           !parse_integer(item, MAX_DEVICES - 1, &id) && id >= least) {
        if (!user_id--)
            return (int32_t)id;
        least = id + 1;
    }
    return DEVICE_UNKNOWN;
}

/* The runtime read the variable once, and nothing says when. Only an unchanged one is sure. */
static int assume(struct user_device *device, const struct call *call, unsigned user_id)
{
    char now[512], *at_start = procfs_variable(call->process->live_thread, VARIABLE);
    bool readable = process_read_variable(call->process, VARIABLE, now, sizeof(now));
    bool unchanged = readable && !strcmp(now, at_start ?: "");
    int32_t listed = visible_device(*now || !at_start ? now : at_start, user_id);

    free(at_start);
    *device = (struct user_device){USER_DEVICE_ASSUMED,
                                   listed == DEVICE_UNKNOWN ? (int32_t)user_id : listed};
    if (unchanged && listed != DEVICE_UNKNOWN)
        return 0;
    return journal_write_notice(
        call->decoder->journal, false,
        "device %u of process %d is taken to be the driver's device %d: no segment of its pool was "
        "seen, and " VARIABLE " %s",
        user_id, call->process->pid, device->driver_id,
        !readable                  ? "cannot be read as it is now"
        : listed == DEVICE_UNKNOWN ? "does not list it"
                                   : "has been changed since the process began");
}

static int learn(struct user_device *device, const struct call *call, unsigned user_id,
                 int32_t driver_id)
{
    struct user_device before = *device;

    *device = (struct user_device){USER_DEVICE_LEARNT, driver_id};
    if (before.state == USER_DEVICE_UNSEEN || before.driver_id == driver_id)
        return 0;
    return journal_write_notice(call->decoder->journal, true,
                                "device %u of process %d is the driver's device %d: its pool's "
                                "earlier blocks are shown on device %d, which is wrong",
                                user_id, call->process->pid, driver_id, before.driver_id);
}

int user_devices_resolve(struct user_devices *devices, const struct call *call, unsigned user_id,
                         uint64_t address, int32_t *driver_id)
{
    struct user_device *device = &devices->by_user_id[user_id];
    int status = 0;

    if (device->state != USER_DEVICE_LEARNT) {
        int32_t seen = segments_device_at(call->process, address);

        if (seen >= 0)
            status = learn(device, call, user_id, seen);
        else if (device->state == USER_DEVICE_UNSEEN)
            status = assume(device, call, user_id);
    }
    *driver_id = device->driver_id;
    return status;
}
