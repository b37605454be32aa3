#pragma once

/* Keeps a function's frame, and its plain name, in stacks. */
#ifdef __clang__
#define OWN_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
