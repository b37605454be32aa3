/* Turns a summary's books into verdicts, findings and the results of gates. */
#pragma once

#include "analysis/summary.h"

/* Ends with NULL. */
extern const struct watcher *const watchers[];

/* The summary's lists must be complete. */
int diagnose(struct summary *summary);
