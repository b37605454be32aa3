/* What stands for a process in a file's name. */
#pragma once

#include "analysis/summary.h"
#include "base/units.h"

/* Its pid, then -2, -3 and so on if earlier processes with books had the same. */
struct label process_stem(const struct summary *summary, const struct process *process);
