/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads the current thread's Python frames. Only that thread changes them, so the GIL does not
 * matter. The functions that are not static are verified once, rather than at each turn of a loop.
 */
#pragma once

#include "python_state.bpf.h"

/* The verifier follows every turn of a loop. Two nested ones give a thousand turns for sixty. */
#define TURNS 33
#define THREAD_STATE_PREVIOUS 0
#define THREAD_STATE_NEXT 8
/* From this value on, a frame's owner is the C stack: it only marks a call from C. */
#define FRAME_OWNED_BY_C 3

static __always_inline bool load_object(struct python_walk *walk, __u64 address, __u8 size)
{
    return !bpf_probe_read_user(walk->object, size, (void *)address);
}

static __always_inline __u64 word_at(const struct python_walk *walk, __u8 offset)
{
    return *(const __u64 *)(walk->object + offset);
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* Sets walk->frame if walk->thread_state is this thread's and is running Python. */
static __noinline bool claim_thread_state(struct python_walk *walk)
{
    const struct python_layout *layout = &walk->process.layout;

    if (!load_object(walk, walk->thread_state, layout->thread_pthread + 8) ||
        (__u32)read_word(word_at(walk, layout->thread_pthread) + PTHREAD_TID_OFFSET) !=
            walk->inner_tid)
        return false;
    /* One that was freed is no longer in the list. */
    __u64 previous = word_at(walk, THREAD_STATE_PREVIOUS);
    if (read_word(previous ? previous + THREAD_STATE_NEXT : walk->head) != walk->thread_state)
        return false;
    walk->frame = word_at(walk, layout->thread_frame);
    if (layout->has_cframe)
        walk->frame = read_word(walk->frame + layout->cframe_frame);
    return walk->frame;
}

/* Gives 0 once the thread's state is found or the list has ended. */
__noinline int try_next_thread_state(__u32 tid)
{
    struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &tid);

    if (!walk || !walk->thread_state || claim_thread_state(walk))
        return 0;
    walk->thread_state = word_at(walk, THREAD_STATE_NEXT);
    return 1;
}

__noinline int try_more_thread_states(__u32 tid)
{
    for (int i = 0; i < TURNS; i++)
        if (!try_next_thread_state(tid))
            return 0;
    return 1;
}

static __noinline bool send_code_part(struct python_walk *walk, __u64 code,
                                      enum python_code_part part, __u8 offset)
{
    const struct python_layout *layout = &walk->process.layout;
    __u64 first_traceable =
        layout->code_first_traceable ? word_at(walk, layout->code_first_traceable) : 0;
    struct probe_event event = {
        .time = walk->event.time,
        .pid = walk->event.pid,
        .tid = walk->event.tid,
        .row = ROW_PYTHON_CODE,
        .args = {word_at(walk, offset), code, part,
                 first_traceable << 32 | (__u32)word_at(walk, layout->code_first_line)},
    };
    __u64 size = object_size(layout, event.args[0], part == CODE_LINES);

    return stacks_have_room(size) && emit_with_object(&event, size);
}

/*
 * The object can be freed before the recorder looks, so its names are copied now. Its address
 * can then be reused, and so can those of its names: only a version or a watched death is proof.
 */
static __always_inline bool send_code_if_new(struct python_walk *walk, __u64 code)
{
    const struct python_layout *layout = &walk->process.layout;
    struct code_key key = {walk->event.pid, code};
    __u64 fingerprint = mix(walk->process.epoch, word_at(walk, layout->code_name));

    fingerprint = mix(fingerprint, word_at(walk, layout->code_file));
    fingerprint = mix(fingerprint, word_at(walk, layout->code_lines));
    fingerprint =
        mix(fingerprint, (__u32)word_at(walk, layout->code_version ?: layout->code_first_line));
    const __u64 *sent = bpf_map_lookup_elem(&sent_code, &key);
    if (sent && *sent == fingerprint)
        return true;

    walk->sent_hash = 0;
    if (!send_code_part(walk, code, CODE_NAME, layout->code_name) ||
        !send_code_part(walk, code, CODE_FILE, layout->code_file) ||
        !send_code_part(walk, code, CODE_LINES, layout->code_lines))
        return false;
    if (layout->code_version || walk->process.deaths_watched)
        bpf_map_update_elem(&sent_code, &key, &fingerprint, BPF_ANY);
    return true;
}

/* Gives 0 once the walk has ended, and then its status says how. */
__noinline int read_next_frame(__u32 tid)
{
    struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &tid);

    if (!walk)
        return 0;
    const struct python_layout *layout = &walk->process.layout;
    __u64 count = walk->event.args[0];
    if (!walk->frame) {
        walk->event.status = WALK_WHOLE;
        return 0;
    }
    if (!load_object(walk, walk->frame, layout->frame_size))
        return 0;
    walk->frame = word_at(walk, layout->frame_previous);
    if (layout->frame_owner && walk->object[layout->frame_owner] >= FRAME_OWNED_BY_C) {
        if (count)
            walk->frames[(count - 1) % PYTHON_MAX_FRAMES] |= FRAME_CALLED_FROM_C;
        return 1;
    }

    __u64 code = word_at(walk, layout->frame_code) & ~7ULL; /* 3.14 tags the pointer */
    __u64 position = word_at(walk, layout->frame_position);
    bool from_c =
        layout->frame_is_entry ? walk->object[layout->frame_is_entry] : !layout->frame_owner;
    position = layout->code_instructions ? (position - code - layout->code_instructions) / 2
                                         : (__u32)position;
    if (count >= PYTHON_MAX_FRAMES || !load_object(walk, code, layout->code_size) ||
        word_at(walk, PY_OBJECT_TYPE) != walk->process.code_type)
        return 0;
    if (!send_code_if_new(walk, code)) {
        walk->event.status = WALK_FAILED;
        return 0;
    }

    /* A position of -1 is a frame that has not started. */
    position = position >> 31 ? 0 : position < FRAME_NO_POSITION ? position : FRAME_NO_POSITION;
    __u64 frame = FRAME_PACK(code, position) | from_c;
    FORGET(count);
    walk->frames[count % PYTHON_MAX_FRAMES] = frame;
    walk->event.args[0] = count + 1;
    walk->hash = mix(walk->hash, frame);
    return 1;
}

__noinline int read_more_frames(__u32 tid)
{
    for (int i = 0; i < TURNS; i++)
        if (!read_next_frame(tid))
            return 0;
    return 1;
}

static __always_inline bool find_first_frame(struct python_walk *walk, __u32 tid)
{
    const struct python_process *process = &walk->process;
    __u64 interpreter;
    __u32 inner_pid;

    walk->frame = 0;
    if (!read_ids(process->pid_namespace_inode, &inner_pid, &walk->inner_tid) ||
        bpf_probe_read_user(&interpreter, 8,
                            (void *)(process->runtime + process->layout.runtime_main_interpreter)))
        return false;
    if (!interpreter) /* before start-up or after shut-down */
        return true;
    walk->head = interpreter + process->layout.interpreter_threads;
    if (walk->thread_state && claim_thread_state(walk))
        return true;

    walk->thread_state = read_word(walk->head);
    for (int i = 0; i < TURNS; i++)
        if (!try_more_thread_states(tid))
            return true;
    return false;
}

static __always_inline bool walk_and_send(struct python_walk *walk, __u32 tid, bool is_sample)
{
    if (!find_first_frame(walk, tid))
        return false;
    _Static_assert(TURNS * TURNS > 2 * PYTHON_MAX_FRAMES, "each can come with a mark of a C call");
    for (int i = 0; i < TURNS && read_more_frames(tid); i++)
        continue;

    __u64 count = walk->event.args[0];
    if (walk->event.status == WALK_FAILED || count > PYTHON_MAX_FRAMES)
        return false;
    /* A tick can come while a frame is half linked. */
    if (is_sample && (walk->hash == walk->sent_hash ||
                      (walk->event.status == WALK_CUT && count < PYTHON_MAX_FRAMES)))
        return false;
    if (!emit_stack_record(&walk->event, sizeof(walk->event) + count * sizeof(__u64)))
        return false;
    walk->sent_hash = walk->hash;
    return true;
}

/* Gives 1 if it was sent. */
__noinline int send_python_stack(__u32 pid, __u32 tid, __u32 row)
{
    const struct python_process *process = find_python(pid);

    if (!process)
        return 0;
    struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &tid);
    /* A thread that is exiting has no memory to read, and nothing would remove its entry. */
    if (!walk && read_word(process->code_type)) {
        bpf_map_update_elem(&python_walks, &tid, &no_walk, BPF_NOEXIST);
        walk = bpf_map_lookup_elem(&python_walks, &tid);
    }
    if (!walk || walk->busy)
        return 0;

    *(volatile bool *)&walk->busy = true;
    walk->process = *process;
    walk->hash = process->epoch;
    walk->event = (struct probe_event){bpf_ktime_get_ns(), pid, tid, row, .status = WALK_CUT};
    bool sent = walk_and_send(walk, tid, row == ROW_PYTHON_SAMPLE);
    *(volatile bool *)&walk->busy = false;
    return sent;
}
