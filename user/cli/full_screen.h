/* The terminal as `top` takes it over. There is one, and a fatal signal gives it back too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether stdout is a terminal that we have the foreground of. */
bool full_screen_is_possible(void);
int full_screen_take_keys(void);
void full_screen_give_keys_back(void);
/* Never waits. */
bool full_screen_quit_was_pressed(void);

/* These two write to stdout, and can block. */
int full_screen_draw(const char *lines, size_t size);
void full_screen_leave(void);

int write_to_stdout(const char *text, size_t size);
