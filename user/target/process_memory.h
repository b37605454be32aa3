/* Reads a running process. It can end at any moment, so nothing here sets an error message. */
#pragma once

#include "base/util.h"

#include <sys/types.h>

struct live_process;

bool process_read_word(pid_t thread, uint64_t address, uint64_t *word);
/*
 * A variable as it is now, which /proc does not show after a setenv. Gives "" if it is not set, and
 * false if the environment cannot be read.
 */
bool process_read_variable(const struct live_process *process, const char *name, char *value,
                           size_t size);
