/* What the tracker's files share. */
#pragma once

#include "target/tracker.h"

/* tracker.c */
/* With --all-npus, a new program is known before it is traced: it may map the HAL and be gone. */
struct live_process *tracker_find_known(const struct tracker *tracker, pid_t pid);
/* Ends whatever had the pid before. */
struct live_process *tracker_begin_process(struct tracker *tracker, pid_t pid, pid_t parent,
                                           const char *command, uint64_t time);
int tracker_end_process(struct tracker *tracker, pid_t pid, uint64_t time, bool by_exec);
int tracker_start_tracing(struct tracker *tracker, struct live_process *process, uint64_t time);
/* Opens the mapping's file, and tells the listener. */
int tracker_announce(struct tracker *tracker, struct live_process *process, struct mapping *mapping,
                     uint64_t time);

/* tracker_adopt.c */
/* Return probes lead through [uprobes]. The unwinder must not take it for code. */
bool tracker_is_program_code(const struct code_region *region);
/* Of the chosen cgroup. */
bool tracker_is_member(const struct tracker *tracker, pid_t pid);
