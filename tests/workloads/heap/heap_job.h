/* A steerable program that uses the host's heap, and counts for itself what it does. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* Each is told of a call after it is made, and counts it unless it is below the minimum. */
void *given(void *block, size_t size);
void taken(size_t size);
void refused(void);
/* Says that a block which `function` gave will stay. The reply lists those. */
void kept(const char *function, size_t size);

/* The commands. Each takes a number and gives one. */
long call_each_form(long), call_calloc(long);
long call_operators(long), map_and_unmap(long), throw_from_new(long);
long churn_in_threads(long), lose(long), hide_pointers(long), touch(long), eat(long);
long start_waiters(long), count_disturbances(long), get_stuck(long), count_signals(long);
long end_main_thread(long);

/* Reads commands until there are no more. */
void *serve(void *unused);
/* Overwrites what earlier calls have left below the stack pointer. */
void wipe_stack(void);

#ifdef __cplusplus
}
#endif
