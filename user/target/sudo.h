/* What the user had before sudo took it away. Ascend jobs need LD_LIBRARY_PATH and their group. */
#pragma once

#include "base/array.h"
#include "base/caller.h"

struct user_context {
    struct caller caller;
    ARRAY(char *) environment; /* ends with NULL */
    ARRAY(gid_t) groups;       /* only under sudo */
};

int user_context_load(struct user_context *user);
void user_context_free(struct user_context *user);
const char *user_context_variable(const struct user_context *user, const char *name);
/* Gives up root for good, if sudo gave it. Sets only errno, so a forked child can call it. */
int user_context_become(const struct user_context *user);
