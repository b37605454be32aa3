/*
 * Decides which refusals are out of memory. One request makes up to four HAL calls, and a pool asks
 * up to three times, so a thread's refusals wait here until their outcome is known.
 */
#pragma once

#include "record/decode.h"

/* A pool gave the call's thread a block, so what the driver refused that pool was only a try. */
int oom_pool_allocated(const struct call *call);
/* Whether the driver has just refused the thread, so that a throw now is a pool giving up. */
bool oom_driver_refused(const struct call *call);
/* Whether the thread's last memory call asked how much is free, as a pool does before it throws. */
bool oom_asked_what_is_free(const struct call *call);
/*
 * A pool threw or returned null. Writes one RECORD_OOM, which stands for the driver's refusals of
 * that pool too. What is given as 0 or DEVICE_UNKNOWN is taken from those.
 */
int oom_pool_failed(const struct call *call, enum layer layer, int32_t device, uint64_t size,
                    uint32_t stack);
/* The same, from the record of the pool's failed call. */
int oom_allocation_failed(const struct call *call, const struct memory_record *asked);

/* The rest is for the driver's decoder. All zeroes is an empty one. */
struct oom_watch {
    struct map threads;
};

enum asker {
    ASKER_UNKNOWN,   /* there is no stack to tell */
    ASKER_POOL,      /* torch_npu or MindSpore */
    ASKER_OPEN_POOL, /* a pool whose probed call has not returned yet */
    ASKER_OTHER,
};

/* Whose request a HAL call serves. */
struct hal_request {
    enum asker asker;
    uint64_t id; /* the same for all of a request's calls, or 0 if unknown */
};

/* Takes every halMemAlloc and halMemCreate. `refused` is for a lack of memory. */
int oom_hal_answered(const struct call *call, const struct memory_record *memory, bool refused,
                     struct hal_request request);
void oom_thread_freed(const struct call *call);
/* `device` is the one that it asked about. */
int oom_thread_asked_what_is_free(const struct call *call, int32_t device);
int oom_settle(struct oom_watch *watch, struct journal *journal, struct live_process *process,
               uint64_t time, bool is_last);
void oom_watch_free(struct oom_watch *watch);
