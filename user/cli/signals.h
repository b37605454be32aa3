/* SIGINT, SIGTERM and SIGHUP end the recording, and reach a launched command exactly once. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Call it before any other thread starts. `command` is 0 if none was launched. */
int signals_start(pid_t command);
bool signals_ask_to_stop(void);
