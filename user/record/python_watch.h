/* Tells the probes which processes run Python, and how to read it. */
#pragma once

#include "record/programs.h"
#include "target/live_process.h"

/* The first interpreter that a process maps is the one whose symbols it uses. */
void python_watch_mapping(struct programs *programs, struct live_process *process,
                          const struct mapping *mapping);
/* Says whether the probe on the code objects' destructor is live in the process. */
void python_watch_deaths(struct programs *programs, struct live_process *process, bool watched);
