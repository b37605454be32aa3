/* SIGINT, SIGTERM and SIGHUP end the recording, and reach a launched command exactly once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Call it before any other thread starts. `command` is 0 if none was launched. */
int signals_start(pid_t command);
bool signals_ask_to_stop(void);
/* Gives the time of the oldest SIGUSR1 that came by `until`, once. */
bool signals_take_marker(uint64_t until, uint64_t *time);
/* Whether a SIGRTMIN or SIGUSR2 came by `until`. Those that come together count once. */
bool signals_take_snapshot(uint64_t until);
