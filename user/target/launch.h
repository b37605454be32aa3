/* A command that is started but held, until probes are live, just before its exec. */
#pragma once

#include "target/sudo.h"

#include <limits.h>

struct launch {
    pid_t pid;
    int socket; /* -1 once it is released */
    char program[PATH_MAX];
};

/* Call it first: the command inherits our signal mask, limits and descriptors as they are now. */
int launch_prepare(struct launch *launch, char *const *arguments, const struct user_context *user);
int launch_release(struct launch *launch);
/* Waits for it, and gives its status as a shell would. One still held never runs, and gives 0. */
int launch_wait(struct launch *launch);
