/* What the decoders of the driver's calls share, and keep about a process. */
#pragma once

#include "record/oom.h"
#include "record/segments.h"

/* A call that ends a range of addresses, and has not returned yet. */
struct open_ending {
    uint32_t tid;
    struct virtual_record record;
};

struct driver_state {
    struct segments segments;
    struct oom_watch oom;
    ARRAY(struct open_ending) endings;
    struct map stream_devices;   /* of each stream's last block from the runtime's pool */
    struct map registrations;    /* by address */
    struct map unregistrations;  /* each thread's last, in case it fails */
    struct map entrances, names; /* by stack id, and by the address of a frame */
};

int decode_virtual_call(const struct call *call);
int decode_registration(const struct call *call);
int decode_unregistration(const struct call *call);

/*
 * Sets the stack of an allocation, and `api` and `requested` if it is the job's own. `request` can
 * be NULL.
 */
int call_add_origin(const struct call *call, bool is_jobs_own, struct memory_record *memory,
                    struct hal_request *request);
