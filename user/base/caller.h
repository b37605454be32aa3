/* The user on whose behalf we run: under sudo, the one who typed the command. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct caller {
    uid_t uid;
    gid_t gid;
    bool through_sudo;
};

struct caller caller_identify(void);
