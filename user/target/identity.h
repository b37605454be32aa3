/* Who a process is in its job: its rank, its own pid and its container. */
#pragma once

#include "target/cgroup.h"

struct identity {
    int32_t rank, local_rank;      /* -1 if unknown */
    pid_t job_pid;                 /* in its own pid namespace; 0 if unknown */
    struct container_id container; /* "" if it is in none */
};

#define NO_IDENTITY ((struct identity){.rank = -1, .local_rank = -1})

/* From NUL-separated variables, of which no other is looked at. */
void identity_take_ranks(struct identity *identity, const char *environment, size_t size);
/* These two leave alone what can no longer be read. */
void identity_read_ranks(struct identity *identity, pid_t thread);
void identity_read_place(struct identity *identity, pid_t thread);
