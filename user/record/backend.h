/* The two ways in which probes send their events: the BPF ring buffer, or perf buffers. */
#pragma once

#include "base/util.h"

#define NOT_ALLOWED_TO_LOAD                                                                        \
    "not allowed to load BPF programs; run with sudo, on the host or in a privileged container"

enum backend {
    BACKEND_AUTO,
    BACKEND_RING,
    BACKEND_PERF,
};

const char *backend_name(enum backend backend);
/* On failure, the message says only what was expected. */
int backend_parse(const char *name, enum backend *backend);
/* Replaces BACKEND_AUTO with what MSLEAKS_BACKEND names, or else with the best that the kernel has.
 */
int backend_choose(enum backend *backend);

/* Takes each record that a probe has sent. It is valid only during the call. */
typedef int record_visitor(void *context, const void *record, size_t size);
