/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "../state.bpf.h"
#include "calls/api.h"

/* If it differs between an entry and an exit, they may be of two calls. */
static __always_inline __u32 losses_so_far(__u32 pid)
{
    const __u64 *count = total_lost ? bpf_map_lookup_elem(&losses, &pid) : NULL;

    return count ? *count : 0;
}

static __noinline __u32 api_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    __u64 below_words = event->args[CONTEXT_ARG] - 8;

    if (API_DETAIL_WORD(kind))
        event->args[API_ARG_DETAIL] = read_word(below_words + 8ULL * API_DETAIL_WORD(kind));
    if (API_STREAM_WORD(kind))
        event->args[API_ARG_STREAM] = read_word(below_words + 8ULL * API_STREAM_WORD(kind));
    event->status = losses_so_far(event->pid);
    return actions;
}
