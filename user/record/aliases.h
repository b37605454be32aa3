/* Translates between our ids and the kernel side's, for threads of nested pid namespaces. */
#pragma once

#include "alias.h"
#include "base/map.h"
#include "probe_event.h"

#include <sys/types.h>

struct aliases {
    struct map threads; /* our ids, by the thread's alias */
    struct map marked;  /* the alias of a process or thread, by our id */
    void *copy;         /* of the last event that was translated */
    size_t copy_size;
};

void aliases_init(struct aliases *aliases);
void aliases_free(struct aliases *aliases);

int aliases_add(struct aliases *aliases, const struct alias *alias, pid_t pid, pid_t tid);
/* A process can outlive its main thread, so its own alias stays until it is forgotten. */
void aliases_end_thread(struct aliases *aliases, pid_t pid, pid_t tid);
void aliases_forget(struct aliases *aliases, pid_t id);

/* What the kernel side calls a process or thread: its alias, if one is known. */
pid_t aliases_kernel_id(const struct aliases *aliases, pid_t id);
/* The reverse, for a process. 0 for an alias that is not known. */
pid_t aliases_our_pid(const struct aliases *aliases, pid_t kernel_id);
/*
 * Replaces an event that has an alias by a copy with our ids, which lasts until the next call, or
 * by NULL if its thread is not in our namespace.
 */
int aliases_translate(struct aliases *aliases, const struct probe_event **event, size_t size);
