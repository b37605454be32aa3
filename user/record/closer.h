/* Removes probes on other threads: the kernel takes up to a tenth of a second for each. */
#pragma once

#include "base/worker.h"
#include "target/module.h"

/* Most of a close is a wait for the kernel's grace periods, and several can share one. */
#define CLOSER_THREADS 4
#define CLOSER_BUCKETS 4096

struct closer {
    struct worker workers[CLOSER_THREADS];
    atomic_uint turn;
    atomic_uint placings;                /* under way; a close would hold a lock that they need */
    atomic_uint pending[CLOSER_BUCKETS]; /* by a hash of the module and pid */
};

int closer_start(struct closer *closer);
/* Waits until the probes are gone. */
void closer_stop(struct closer *closer);
/* For a probe on `module`, which is borrowed meanwhile and can be NULL, in `pid` or in all. */
void closer_submit(struct closer *closer, int fd, const struct module *module, pid_t pid);
/* Waits until those are gone, since old and new probes together would count each call twice. */
void closer_wait_for(const struct closer *closer, const struct module *module, pid_t pid);
/* Frees what is kept of finished work. */
void closer_collect(struct closer *closer);
