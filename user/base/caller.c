#include "base/caller.h"

#include "base/units.h"

#include <stdlib.h>
#include <unistd.h>

struct caller caller_identify(void)
{
    const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
    uint64_t uid, gid;

    if (getuid() == 0 && uid_text && gid_text && !parse_integer(uid_text, UINT32_MAX - 1, &uid) &&
        !parse_integer(gid_text, UINT32_MAX - 1, &gid))
        return (struct caller){.uid = (uid_t)uid, .gid = (gid_t)gid, .through_sudo = true};
    return (struct caller){.uid = getuid(), .gid = getgid()};
}
