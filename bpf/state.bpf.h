/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Settings and maps. */
#pragma once

#include "alias.h"
#include "probe_event.h"
#include "registers.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

/* Verifiers differ in which loops over memory they can follow. All can follow straight code. */
#define UNROLLED _Pragma("unroll")

/* Makes the compiler forget what it knows of a value, so that the next bound on it stays. */
#define FORGET(value) asm volatile("" : "+r"(value))

#define MAX_THREADS 32768
#define MAX_PROCESSES 8192

/* The smallest page of any supported system. Larger pages are read in pieces of this size. */
#define CHUNK 4096ULL

#define DEFINE_MAP(name, map_type, entries, key_type, value_type)                                  \
    struct {                                                                                       \
        __uint(type, map_type);                                                                    \
        __uint(max_entries, entries);                                                              \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")

struct open_call {
    __u64 caller_sp; /* 0 in a free slot */
    __u64 return_address, probe_pc;
    __u64 serial; /* 0 in a free slot too */
    __u64 args[PROBE_ARGS];
    __u16 row, kind;
    __u32 actions;
};

struct thread_calls {
    struct open_call slots[PROBE_OPEN_CALLS];
    __u64 count;
    volatile __u64 chosen;
};

struct twin_key {
    __u32 pid, row;
    __u64 pc;
};

/* Linux 4.19 has no global data, so there the same names are read from maps. */
#ifdef PERF_BACKEND
#include "perf/globals.bpf.h"
#else
const volatile __u64 lane = 0;
const volatile __u64 ring_size = 0;
/* The inode is 0 when the recorder is in the initial pid namespace. */
const volatile __u64 pid_namespace_device = 0, pid_namespace_inode = 0;

bool recording = false;
struct probe_settings settings = {};
/* Until the recorder sets these, their maps are empty and need no look-up. */
bool any_bystander = false, any_python = false;
/* The sum of `losses`, and of the losses that it could not hold. */
__u64 total_lost = 0;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} events SEC(".maps");

/* A source of zeroes too large for the BPF stack's budget. */
static const struct thread_calls no_calls = {};

/* The current process and thread, as a pid namespace numbers them. */
static __always_inline bool read_ids(__u64 namespace_inode, __u32 *pid, __u32 *tid)
{
    struct bpf_pidns_info ids;

    if (!namespace_inode) {
        __u64 both = bpf_get_current_pid_tgid();
        *pid = both >> 32;
        *tid = (__u32)both;
        return true;
    }
    if (bpf_get_ns_current_pid_tgid(pid_namespace_device, namespace_inode, &ids, sizeof(ids)))
        return false;
    *pid = ids.tgid;
    *tid = ids.pid;
    return true;
}

#define IN_PID_NAMESPACE pid_namespace_inode
#define READ_NAMESPACE_IDS(pid, tid) read_ids(pid_namespace_inode, pid, tid)
#define ADD_ZEROES(map, key, zeroes) bpf_map_update_elem(map, key, &(zeroes), BPF_NOEXIST)
#define RAISE_TOTAL_LOST() __sync_fetch_and_add(&total_lost, 1)
/* For a loop in code that the perf back end shares, since Linux 4.19 allows none. */
#define UNROLLED_FOR_PERF
#endif

/* By PROBE_KEY. */
DEFINE_MAP(specs, BPF_MAP_TYPE_HASH, 16384, __u32, struct probe_spec);
/* Processes that run a probed library but are not traced. The recorder names them. */
DEFINE_MAP(bystanders, BPF_MAP_TYPE_HASH, MAX_PROCESSES, __u32, __u8);
/* Events lost, by pid. */
DEFINE_MAP(losses, BPF_MAP_TYPE_HASH, MAX_PROCESSES, __u32, __u64);
/* By thread id. Not an LRU map: with many CPUs, one evicts entries in use long before it is full.
 */
DEFINE_MAP(open_calls, BPF_MAP_TYPE_HASH, MAX_THREADS, __u32, struct thread_calls);
/* By thread id: guessed here, then made exact by the recorder's unwinder. */
DEFINE_MAP(stack_tops, BPF_MAP_TYPE_LRU_HASH, MAX_THREADS, __u32, __u64);
/* Which of several attachments to one instruction speaks for a process. */
DEFINE_MAP(twin_owners, BPF_MAP_TYPE_LRU_HASH, MAX_THREADS, struct twin_key, __u32);

/* As the recorder's namespace numbers them, or else their aliases. */
static __always_inline void read_our_ids(__u32 *pid, __u32 *tid)
{
    __u32 mark = IN_PID_NAMESPACE ? ALIAS_MARK : 0;

    if (mark && READ_NAMESPACE_IDS(pid, tid))
        return;
    __u64 both = bpf_get_current_pid_tgid();
    *pid = both >> 32 | mark;
    *tid = (__u32)both | mark;
}

/* 0 if it cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
    __u64 word;

    bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

static __noinline int count_loss(__u32 pid)
{
    __u64 zero = 0;

    bpf_map_update_elem(&losses, &pid, &zero, BPF_NOEXIST);
    __u64 *count = bpf_map_lookup_elem(&losses, &pid);
    if (count)
        __sync_fetch_and_add(count, 1);
    RAISE_TOTAL_LOST();
    return 0;
}
