/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Room for a look at the target's memory. One large read costs less than two small ones. */
#pragma once

#include "known_stack.h"
#include "state.bpf.h"

/* Another probe, or the recorder, can change it at any moment. */
#define READ_SHARED(field) (*(const volatile __typeof__(field) *)&(field))

struct scratch {
    __u64 users;             /* a probe can be preempted by another, though it stays on its CPU */
    volatile __u64 pages[2]; /* that `words` holds, when it is used for Python frames */
    __u64 words[RUN_WORDS];
    __u8 margin[256 + 8]; /* the verifier allows for any offset of a field */
};

DEFINE_MAP(scratches, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct scratch);

static __always_inline struct scratch *find_scratch(void)
{
    __u32 only = 0;

    return bpf_map_lookup_elem(&scratches, &only);
}

/* False if it is in use. Either way, leave_scratch must follow. */
static __always_inline bool enter_scratch(struct scratch *scratch)
{
    __sync_fetch_and_add(&scratch->users, 1);
    return READ_SHARED(scratch->users) == 1;
}

static __always_inline void leave_scratch(struct scratch *scratch)
{
    __sync_fetch_and_add(&scratch->users, -1);
}
