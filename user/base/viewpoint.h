/* Opens files as another process would: a target must not make root read for it. */
#pragma once

#include "base/array.h"
#include "base/util.h"

#include <sys/types.h>

/* What a process could reach at one moment. Any thread can use it; one holds and releases it. */
struct viewpoint {
    int root_fd;
    char *folder; /* its working one, from that root; NULL if it lies outside */
    uid_t uid;
    gid_t gid;
    ARRAY(gid_t) groups;
    bool reads_all; /* it has a capability that overrides a file's mode */
    uint64_t hash;  /* equal for equal viewpoints */
    unsigned other_holders;
};

/* Our own root, with the right to read only what anyone may. */
extern const struct viewpoint anyone_here;

/* Both take NULL. */
struct viewpoint *viewpoint_hold(struct viewpoint *viewpoint);
void viewpoint_release(struct viewpoint *viewpoint);
/*
 * What is safe to assume of a process that is gone: if it was privileged when it was last seen, it
 * may have become any user since. To be released. NULL for NULL, and when memory runs out.
 */
struct viewpoint *viewpoint_after_end(struct viewpoint *last);
/* Sets the hash from the other fields, and a number for the root. */
void viewpoint_seal(struct viewpoint *viewpoint, uint64_t place);

/*
 * Runs an errand with the viewpoint's rights, perhaps on another thread, and gives its result and
 * errno. Gives -1 and EPERM if those rights cannot be had.
 */
int viewpoint_run(const struct viewpoint *viewpoint, int (*errand)(void *context), void *context);
/* For an errand: path_walk() from the viewpoint's root or working folder. */
int viewpoint_find(const struct viewpoint *viewpoint, const char *path);

enum link_policy {
    FOLLOW_LINKS,
    REFUSE_LINKS
};

/* As open_regular_file(), with the viewpoint's rights. A NULL one opens nothing. */
int viewpoint_open(const struct viewpoint *viewpoint, const char *path, enum link_policy links);
