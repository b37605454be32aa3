#include "base/capabilities.h"

#include "base/util.h"

#include <sys/syscall.h>
#include <unistd.h>

uint64_t thread_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};

    syscall(SYS_capget, &header, sets);
    return pack_pair(sets[1].permitted, sets[0].permitted);
}

int thread_keep_capabilities(uint64_t wanted)
{
    uint64_t kept = wanted & thread_capabilities();
    uint32_t low = (uint32_t)kept, high = (uint32_t)(kept >> 32);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {{low, low}, {high, high}};

    return (int)syscall(SYS_capset, &header, sets);
}
