/* JSON Lines on stdout: --stream while recording, and `export -o -`. */
#pragma once

#include "analysis/summary.h"

/* Takes stdout for the stream. What would have gone there, a command's too, goes to stderr. */
int stream_open(void);
/* These two do nothing unless it is open. Pushing never waits, and never fails a recording. */
void stream_push(const struct record *record);
/* Waits for the reader to take the rest. A reader that has left is no failure. */
int stream_close(void);

int stream_capture(const struct summary *summary);
