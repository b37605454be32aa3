/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* --sample-stacks. Each block is drawn afresh, so no rhythm of the job can match the draw's. */
#pragma once

#include "stack_draw.h"
#include "state.bpf.h"

static __noinline bool loses_draw(const struct probe_event *event, __u32 kind)
{
    return bpf_get_prandom_u32() & draw_mask(settings.sample_bytes, drawn_size(event, kind));
}

/* For an event that is about to be sent, after its hook. Gives the actions still wanted. */
static __always_inline __u32 sample_stacks(struct probe_event *event, __u32 kind, __u32 actions)
{
    if (!settings.sample_bytes || !(actions & PROBE_STACK) || !loses_draw(event, kind))
        return actions;
    event->flags |= EVENT_UNSAMPLED;
    return actions & ~(PROBE_STACK | PROBE_PYTHON_STACK);
}
