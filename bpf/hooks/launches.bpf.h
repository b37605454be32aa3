/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "../peek.bpf.h"

static __noinline __u32 launches_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    return actions;
}
