/* Delivers one text at a time on its own thread, so that a blocked file never stalls the ring. */
#pragma once

#include "base/worker.h"

#include <stddef.h>

/* Set the first two members, and leave the rest zeroes. */
struct courier {
    int (*deliver)(void *context, const char *text, size_t size);
    void *context;
    struct worker worker;
    struct job job;
    char *text; /* NULL while it is idle */
    size_t size;
    char failure[512]; /* of the latest delivery, or empty; read it while idle */
};

bool courier_is_idle(struct courier *courier);
/* It must be idle. Takes over the text, also on failure. */
int courier_send(struct courier *courier, char *text, size_t size);
/* Waits for the delivery under way, and ends the thread. */
void courier_stop(struct courier *courier);
