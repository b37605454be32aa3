/* Reads a file as a traced process would: a target must not make root read for it. */
#pragma once

#include "capture/record.h"
#include "target/live_process.h"

/* What a process could reach at one moment. It never changes, so any thread can use it. */
struct viewpoint {
    int root_fd;
    char *folder; /* its working one, from that root; NULL if it lies outside */
    uid_t uid;
    gid_t gid;
    ARRAY(gid_t) groups;
    uint32_t capabilities; /* those that override a file's mode */
    uint64_t hash;         /* equal for equal viewpoints */
};

/* NULL, with no message, if the process has ended or has begun another program. */
struct viewpoint *viewpoint_of(const struct live_process *process);
/* The same place, with the right to read only what anyone may. NULL when memory runs out. */
struct viewpoint *viewpoint_of_anyone(const struct viewpoint *place);
void viewpoint_free(struct viewpoint *viewpoint);
/* With SOURCE_STORED, `text` is the whole file, to be freed. */
enum source_outcome viewpoint_read(const struct viewpoint *viewpoint, const char *path,
                                   char **text);
