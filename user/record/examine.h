/* Turns a group of a module's probes into what to ask of the kernel. */
#pragma once

#include "record/attacher.h"
#include "record/uprobe.h"

enum scope {
    SCOPE_HOST,
    SCOPE_PROCESS,
    SCOPE_COUNT,
};

typedef ARRAY(struct uprobe_request) request_list;

/* All zeroes before it has been made, but for the first two members. */
struct examination {
    bool singly;        /* what is bound to a process is placed one probe at a time */
    bool spare;         /* it adds that form to another examination, which has the rest */
    bool done;          /* otherwise what is to be probed was not there yet */
    bool misses_blocks; /* a function that gives some could not be probed */
    char *problem;
    request_list requests[SCOPE_COUNT]; /* in the order of attachment */
};

/* Fails, saying why, if none of the group may be probed. */
int examine(const struct attacher_options *options, const struct attachment *attachment,
            struct examination *examination);
/* Makes the reason why none of the group is probed its problem, unless it has one. */
void examination_fail(struct examination *examination, const struct attachment *attachment,
                      const char *why);
