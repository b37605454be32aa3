/*
 * Learns from a child of ours what the perf back end cannot ask the kernel: whether a program can
 * read a process's memory at all, and where a task keeps the address of its thread id.
 */
#pragma once

#include "base/util.h"

/* Takes on_trial and its map. `tid_pointer` gets 0 if that place is not found. */
int task_trial_run(int program_fd, int map_fd, uint32_t *tid_pointer);
