/* For code that runs on every event of a capture, where calls and saved registers are much of the
 * cost. */
#pragma once

/* It takes in all that it calls in its own file. */
#define HOT_PATH __attribute__((flatten))
/* It stays out of its callers, so that their common case needs no stack frame. */
#define RARE_PATH __attribute__((noinline))
