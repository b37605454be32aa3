/* Which files a process can reach, as /proc tells it. */
#pragma once

#include "base/viewpoint.h"
#include "target/procfs.h"

struct user_context;

/*
 * NULL, with no message, if the thread has ended or no longer maps `region`: after an exec of su,
 * or a reuse of the pid, /proc would tell of another user's rights.
 */
struct viewpoint *viewpoint_of_thread(pid_t tid, const struct code_region *region);
/* Ours, or with `user` that of a command that we launch for them. NULL if /proc is missing. */
struct viewpoint *viewpoint_of_ours(const struct user_context *user);

/* A process's, kept for the files that are looked for after it has ended. */
struct last_seen {
    struct viewpoint *viewpoint; /* held; NULL if it was never seen */
    bool in_this_program;
};

/* Looks again. False if the process is gone or has changed program, and nothing changes then. */
bool last_seen_renew(struct last_seen *seen, pid_t tid, const struct code_region *region);
