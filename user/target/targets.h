/* The processes that the user named, at the start of a recording. */
#pragma once

#include "target/foresee.h"
#include "target/tracker.h"

/* Fails unless each one is a running process, as our /proc shows them. It needs no privilege. */
int targets_check(const pid_list *roots);
/* Has the tracker trace them and their descendants, and whatever else it is set to choose. */
int targets_adopt(struct tracker *tracker, const pid_list *roots);
/* Fails unless a traced process maps a library that is probed. */
int targets_check_libraries(const struct tracker *tracker, const pid_list *roots);
/* Adds the modules that may be loaded later: by `given` if it has a pid, and by each process. */
int targets_foresee(struct tracker *tracker, const struct foresight *given);
