/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's side of user/record/task_trial.c. */
#pragma once

#include "../state.bpf.h"

#define TRIAL_STEP 512

DEFINE_MAP(task_trial, BPF_MAP_TYPE_ARRAY, 1, __u32, struct task_trial);

/* The section names no tracepoint, since the recorder attaches this only for a moment. */
SEC("raw_tracepoint")
int on_trial(void *context __attribute__((unused)))
{
    struct task_trial *trial = element(&task_trial, 0);

    if (!trial || read_word(trial->address) != trial->word)
        return 0;
    __u64 task = bpf_get_current_task();
    /* In steps, since the structure can end sooner, and its page with it. */
    UNROLLED
    for (int at = 0; at < TASK_PREFIX_SIZE; at += TRIAL_STEP)
        bpf_probe_read(&trial->task[at / 8], TRIAL_STEP, (void *)(task + at));
    trial->was_read = true;
    return 0;
}
