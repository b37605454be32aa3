/* Keeps the live books while a session runs, and writes the file of --metrics from them. */
#pragma once

#include "cli/options.h"
#include "live/live.h"

struct monitor;

/* Writes the file once, so that a bad path is refused here. Later failures go to `notices`. */
struct monitor *monitor_open(const struct options *options, struct sink notices);
int monitor_push(struct monitor *monitor, const struct record *record);
/* Call it after each poll of the session. Gives 1 if an interval has ended, 0, or -1. */
int monitor_poll(struct monitor *monitor);
const struct live_view *monitor_look(struct monitor *monitor);
/* Leaves a file that says that the recording is over. `monitor` can be NULL. */
void monitor_close(struct monitor *monitor);
