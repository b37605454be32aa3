/* The choice that a format makes when it can hold only one layer. */
#pragma once

#include "analysis/summary.h"

/* The one nearest to the job's tensors among those with allocations. `process` can be NULL. */
enum layer main_layer(const struct summary *summary, const struct process *process);
