#pragma once

#include <stdint.h>

/* Told how far a pass over a capture has come. Wherever one is taken, it can be NULL. */
struct progress {
    void (*update)(void *context, uint64_t bytes_done, uint64_t bytes_total);
    void *context;
};
