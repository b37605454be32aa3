/* The allocators that a command is about to load. A probe placed now sees their first call. */
#pragma once

#include "target/foresee.h"

/* Opens the C library, and those in `preload` (an LD_PRELOAD, or NULL), as modules. */
int allocators_foresee(module_list *modules, const struct foresight *foresight,
                       const char *preload);
