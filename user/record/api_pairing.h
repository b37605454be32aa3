/* Pairs one process's entries and exits into finished calls, by thread and stack pointer. */
#pragma once

#include "base/map.h"
#include "probe/api_search.h"

struct api_entry {
    const struct api_function *function;
    struct api_record call; /* with its name, start, stack and arguments */
    uint64_t caller_sp, return_address;
    uint32_t losses;  /* of the process, so far */
    bool from_vendor; /* its caller is CANN's own code */
};

struct api_exit {
    uint64_t time, caller_sp;
    uint32_t status, losses;
};

struct api_pairing {
    int (*finished)(void *context, uint32_t tid, uint64_t time, const struct api_record *call);
    void *context;
    struct map threads;
    uint64_t correlations;
};

/* Its first two members are the caller's to set. */
void api_pairing_init(struct api_pairing *pairing);
void api_pairing_free(struct api_pairing *pairing);

int api_pairing_enter(struct api_pairing *pairing, uint32_t tid, const struct api_entry *entry);
int api_pairing_exit(struct api_pairing *pairing, uint32_t tid, const struct api_exit *exit);
/* Finishes what is open. With `after_losses`, an exit may have been among them. */
int api_pairing_end_thread(struct api_pairing *pairing, uint32_t tid, uint64_t time,
                           bool after_losses);
int api_pairing_end_all(struct api_pairing *pairing, uint64_t time, bool after_losses);

/* The correlation of the innermost call that is open above `sp`, or 0. */
uint64_t api_pairing_innermost(const struct api_pairing *pairing, uint32_t tid, uint64_t sp);
/*
 * That of a timed function which another probe is at the entry or the exit of. Two probes on one
 * instruction run in no promised order. `name` must last. 0 when memory runs out.
 */
uint64_t api_pairing_claim(struct api_pairing *pairing, uint32_t tid, const char *name,
                           bool at_exit);
