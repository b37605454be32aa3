/* One LeakDiag log: the stacks that hold a process's live blocks in one layer. */
#pragma once

#include "analysis/summary.h"

#include <stdio.h>

int leakdiag_log_write(FILE *out, const struct summary *summary, const struct process *process,
                       enum layer layer, uint64_t time);
