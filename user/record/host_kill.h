/* Tells a process that the kernel's OOM killer ended from one that ended in any other way. */
#pragma once

#include "record/programs.h"

/* `time` is that of its exit. */
bool host_kill_was_for_memory(const struct programs *programs, pid_t pid, uint64_t time);
