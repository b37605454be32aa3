/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Spares a walk the reading of code objects that it has met. An era is a process and a count of
 * its code's deaths: within one, an address stands for one object. Era 0 has no such guarantee.
 */
#pragma once

#include "python_event.h"
#include "state.bpf.h"

#ifdef PERF_BACKEND

#define era_of(process, pid) 0
#define end_era(pid) ((void)0)
#define is_familiar(era, code) false
#define make_familiar(era, code) ((void)0)

#else

#define DEATH_COUNTERS 256
#define FAMILIAR_CODES 8192

/* By pid. Processes that share a counter only cost each other time. */
__u64 code_deaths[DEATH_COUNTERS] = {};
/* Hashes of an era and the address of a code object that was checked and sent during it. */
__u64 familiar_codes[FAMILIAR_CODES] = {};

static __always_inline __u64 era_of(const struct python_process *process, __u32 pid)
{
    if (!process->has_eras || settings.features & FEATURE_NO_SHORTCUTS)
        return 0;
    return probe_mix(probe_mix(probe_mix(0, process->epoch), pid),
                     code_deaths[pid % DEATH_COUNTERS]);
}

static __always_inline void end_era(__u32 pid)
{
    __sync_fetch_and_add(&code_deaths[pid % DEATH_COUNTERS], 1);
}

static __always_inline bool is_familiar(__u64 era, __u64 code)
{
    __u64 mark = probe_mix(era, code);

    return era && familiar_codes[(mark >> 40) % FAMILIAR_CODES] == mark;
}

static __always_inline void make_familiar(__u64 era, __u64 code)
{
    __u64 mark = probe_mix(era, code);

    familiar_codes[(mark >> 40) % FAMILIAR_CODES] = mark;
}

#endif
