/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What state.bpf.h takes from Linux 5.10, made of what 4.19 has. */
#pragma once

#include "perf_backend.h"

/* A program that makes tail calls can call no function. */
#undef __noinline
#define __noinline __always_inline
#define UNROLLED_FOR_PERF UNROLLED

/* The verifier of 4.19 forgets the bounds of what is spilled, so little should stay in registers.
 */
#define FORGET_MEMORY() asm volatile("" ::: "memory")
#define READ_AFRESH(field) (*(const volatile __typeof__(field) *)&(field))

/*
 * One helper reads both kinds of memory, and a target's pointer must never reach the kernel's. Nor
 * the gap between them: on x86-64, Linux 5.4 logs a warning, and a host can be set to panic at one.
 */
static __always_inline const void *user_only(const void *pointer)
{
    __s64 excess = (__s64)((__u64)pointer >> USER_ADDRESS_BITS);

    FORGET(excess); /* or the compiler makes a branch of it */
    return (const void *)((__u64)pointer & (excess - 1) >> 63);
}

#define bpf_probe_read_kernel bpf_probe_read
#define bpf_probe_read_user(to, size, from) bpf_probe_read(to, size, user_only(from))
#define bpf_probe_read_user_str(to, size, from) bpf_probe_read_str(to, size, user_only(from))

struct zeroes {
    __u8 bytes[8192];
};

DEFINE_MAP(globals, BPF_MAP_TYPE_ARRAY, 1, __u32, struct perf_globals);
/* Each copy of the entry program has its own. */
DEFINE_MAP(own_lane, BPF_MAP_TYPE_ARRAY, 1, __u32, __u64);
DEFINE_MAP(lost_in_all, BPF_MAP_TYPE_ARRAY, 1, __u32, __u64);
DEFINE_MAP(zeroes, BPF_MAP_TYPE_ARRAY, 1, __u32, struct zeroes);

static __always_inline void *element(void *array, __u32 index)
{
    return bpf_map_lookup_elem(array, &index);
}

static __always_inline __u64 word_of(void *array, __u32 index)
{
    const __u64 *word = element(array, index);

    return word ? *word : 0;
}

static __always_inline struct perf_globals read_globals(void)
{
    const struct perf_globals *found = element(&globals, 0);

    return found ? *found : (struct perf_globals){};
}

static __always_inline void add_zeroes(void *map, const void *key)
{
    const struct zeroes *source = element(&zeroes, 0);

    if (source)
        bpf_map_update_elem(map, key, source, BPF_NOEXIST);
}

static __always_inline void raise_total_lost(void)
{
    __u64 *total = element(&lost_in_all, 0);

    if (total)
        __sync_fetch_and_add(total, 1);
}

#define settings (read_globals().wanted)
#define recording (read_globals().is_recording)
#define any_bystander (read_globals().has_bystander)
#define any_python (read_globals().has_python)
#define lane word_of(&own_lane, 0)
#define total_lost word_of(&lost_in_all, 0)
#define IN_PID_NAMESPACE (read_globals().in_pid_namespace)
#define READ_NAMESPACE_IDS(pid, tid) false
#define ADD_ZEROES(map, key, zeroes) add_zeroes(map, key)
#define RAISE_TOTAL_LOST() raise_total_lost()
