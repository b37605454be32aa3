/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the BPF programs of the perf back end share with the recorder. See docs/platforms.md. */
#pragma once

#include "probe_event.h"

/* Only the recorder writes these. */
struct perf_globals {
    struct probe_settings wanted;
    __u64 buffer_size;     /* of each CPU */
    __u32 tid_pointer;     /* the offset of clear_child_tid in a task_struct, or 0 */
    __u8 in_pid_namespace; /* then every thread goes by an alias */
    __u8 is_recording, has_bystander, has_python;
};

/* Programs that others continue in. The sampler's are of another type, and have their own table. */
enum perf_stage {
    STAGE_FIND_THREAD,
    STAGE_KNOWN_FRAMES,
    STAGE_NEW_FRAMES,
    STAGE_LARGE_CODE,
    STAGE_SEND,
    SAMPLE_STAGES,
    STAGE_SETTLE = SAMPLE_STAGES,
    STAGE_PEEK,
    CALL_STAGES
};

/* How many probes can be under way on one CPU. Only kernels from 6.0 can preempt one. */
#define ERRANDS 8
#define PIECE_SIZE 4096

/*
 * Starts each perf sample. A sample holds less than 64 KiB, so a long record goes in pieces, which
 * those of other errands can come between. The last to be sent is the one at offset 0.
 */
struct piece {
    __u32 offset; /* within the record */
    __u16 size, errand;
    __u32 record_size; /* in the last piece */
    __u32 padding;
};

#define LARGEST_RECORD (sizeof(struct probe_event) + sizeof(struct probe_stack) + PROBE_MAX_STACK)

/* What a sample of `size` bytes takes of a buffer, with the kernel's header and length. */
#define SAMPLE_SPACE(size) (8 + (((size) + 4 + 7) & ~7ULL))

#define TASK_PREFIX_SIZE 8192

/* If a renamed task has `word` at `address`, a program copies the start of its task_struct here. */
struct task_trial {
    __u64 address, word;
    __u64 task[TASK_PREFIX_SIZE / 8];
    __u64 was_read;
};
