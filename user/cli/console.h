/* Everything that goes to stderr: messages, the status line and progress bars. */
#pragma once

#include "capture/progress.h"

#include <stdbool.h>
#include <stdio.h>

/* One line, in which text from a target is harmless. */
void console_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The exit status for a library's result, having printed its error. */
int console_status(int result);
/* Fails if anything written to the stream was lost. */
int console_flush(FILE *stream);

/* A terminal that understands escape sequences. */
bool console_is_terminal(FILE *stream);
unsigned console_width(FILE *stream);

/* A line that the next one replaces. It shows only on a terminal. */
void console_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void console_clear(void);

/* Shows nothing for work that ends soon. Clear the line afterwards. */
struct progress_bar {
    struct progress progress;
    const char *label;
    uint64_t next_draw;
};

struct progress *progress_bar_start(struct progress_bar *bar, const char *label);
