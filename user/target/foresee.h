/*
 * Libraries that a process may load later. A probe that is in place before the file is mapped
 * sees its first call.
 */
#pragma once

#include "target/module.h"

struct foresight {
    struct viewpoint *viewpoint; /* from which the paths are opened; with NULL none are */
    const char *library_path, *python_path; /* its LD_LIBRARY_PATH and PYTHONPATH, or NULL */
    const char *program;                    /* what it is about to execute, or NULL */
    const char *step_library;               /* the file that --step-on names, or NULL */
};

/* Opens them as modules. */
int foresee_libraries(module_list *modules, const struct foresight *foresight);
