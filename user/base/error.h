/* Functions return -1 (or NULL) on failure and leave one line here for the caller to show. */
#pragma once

/* Sets this thread's message and returns -1. errno is kept, and %m names it. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fail_no_memory(void);
const char *error_message(void);
