/* Threads that live in someone else's program. */
#pragma once

#include "base/util.h"

#include <pthread.h>

#define NO_DEADLINE UINT64_MAX

/* The program's signals go to neither this thread nor those that it starts. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
/* For wait_until(), whose deadline is on the monotonic clock. That gives false once it is past. */
void condition_init(pthread_cond_t *condition);
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ns);
