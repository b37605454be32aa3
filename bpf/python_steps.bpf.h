/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The steps of a walk over a thread's Python frames. Each back end has its way to repeat them. */
#pragma once

#include "python_state.bpf.h"

#define THREAD_STATE_PREVIOUS 0
#define THREAD_STATE_NEXT 8
/* From this value on, a frame's owner is the C stack: it only marks a call from C. */
#define FRAME_OWNED_BY_C 3

/* Each back end defines these. An outlet is whatever it needs in order to send. */
struct outlet;
static __always_inline bool sends_code(const struct outlet *outlet);
static __always_inline bool send_code_object(struct outlet *outlet, const struct probe_event *event,
                                             __u64 size);

static __always_inline bool load_object(struct python_walk *walk, __u64 address, __u8 size)
{
    return !bpf_probe_read_user(walk->object, size, (void *)address);
}

static __always_inline __u64 word_in(const __u8 *bytes, __u8 offset)
{
    return *(const __u64 *)(bytes + offset);
}

static __always_inline __u64 word_at(const struct python_walk *walk, __u8 offset)
{
    return word_in(walk->object, offset);
}

/* Sets walk->frame if walk->thread_state is this thread's and is running Python. */
static __noinline bool claim_thread_state(struct python_walk *walk)
{
    const struct python_layout *layout = &walk->process.layout;

    if (!load_object(walk, walk->thread_state, layout->thread_pthread + 8))
        return false;
    __u64 pthread = word_at(walk, layout->thread_pthread);
    if (!pthread || (pthread != walk->pthread &&
                     (__u32)read_word(pthread + PTHREAD_TID_OFFSET) != walk->inner_tid))
        return false;
    walk->pthread = pthread;
    /* One that was freed is no longer in the list. From 3.11, the first is static. */
    __u64 previous = word_at(walk, THREAD_STATE_PREVIOUS);
    if (walk->thread_state - walk->process.runtime >= walk->process.runtime_size &&
        read_word(previous ? previous + THREAD_STATE_NEXT : walk->head) != walk->thread_state)
        return false;
    walk->frame = word_at(walk, layout->thread_frame);
    if (layout->has_cframe)
        walk->frame = read_word(walk->frame + layout->cframe_frame);
    return walk->frame;
}

/* False once the thread's state is found or the list has ended. */
static __always_inline bool pass_thread_state(struct python_walk *walk)
{
    if (!walk->thread_state || claim_thread_state(walk))
        return false;
    walk->thread_state = word_at(walk, THREAD_STATE_NEXT);
    return true;
}

enum search_start {
    SEARCH_FAILED,
    SEARCH_NEEDLESS, /* walk->frame is the first, or 0 if there is none */
    SEARCH_NEEDED,
};

/* Once walk->inner_tid is set. */
static __always_inline enum search_start start_search(struct python_walk *walk)
{
    const struct python_process *process = &walk->process;
    __u64 interpreter;

    if (walk->thread_state && claim_thread_state(walk))
        return SEARCH_NEEDLESS;
    walk->frame = 0;
    if (bpf_probe_read_user(&interpreter, 8,
                            (void *)(process->runtime + process->layout.runtime_main_interpreter)))
        return SEARCH_FAILED;
    if (!interpreter) /* before start-up or after shut-down */
        return SEARCH_NEEDLESS;
    walk->head = interpreter + process->layout.interpreter_threads;
    walk->thread_state = read_word(walk->head);
    return SEARCH_NEEDED;
}

static __noinline bool send_code_part(struct outlet *outlet, struct python_walk *walk, __u64 code,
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

    return send_code_object(outlet, &event, size);
}

/*
 * The object can be freed before the recorder looks, so its names are copied now. Its address
 * can then be reused, and so can those of its names: only a version or a watched death is proof.
 */
static __always_inline bool send_code_if_new(struct outlet *outlet, struct python_walk *walk,
                                             __u64 code)
{
    const struct python_layout *layout = &walk->process.layout;
    struct code_key key = {walk->event.pid, code};
    __u64 fingerprint = probe_mix(walk->process.epoch, word_at(walk, layout->code_name));

    fingerprint = probe_mix(fingerprint, word_at(walk, layout->code_file));
    fingerprint = probe_mix(fingerprint, word_at(walk, layout->code_lines));
    fingerprint = probe_mix(fingerprint,
                            (__u32)word_at(walk, layout->code_version ?: layout->code_first_line));
    const __u64 *sent = bpf_map_lookup_elem(&sent_code, &key);
    if (sent && *sent == fingerprint)
        return true;

    walk->sent_hash = 0;
    if (!sends_code(outlet) || !send_code_part(outlet, walk, code, CODE_NAME, layout->code_name) ||
        !send_code_part(outlet, walk, code, CODE_FILE, layout->code_file) ||
        !send_code_part(outlet, walk, code, CODE_LINES, layout->code_lines))
        return false;
    if (layout->code_version || walk->process.deaths_watched)
        bpf_map_update_elem(&sent_code, &key, &fingerprint, BPF_ANY);
    return true;
}

/* False if it is no code object, or the recorder could not be told of it. */
static __always_inline bool meet_code(struct outlet *outlet, struct python_walk *walk, __u64 code)
{
    if (is_familiar(walk->era, code))
        return true;
    if (!load_object(walk, code, walk->process.layout.code_size) ||
        word_at(walk, PY_OBJECT_TYPE) != walk->process.code_type)
        return false;
    if (!send_code_if_new(outlet, walk, code)) {
        walk->event.status = WALK_FAILED;
        return false;
    }
    /* A tick can find a frame that is half unlinked, and whose code has died already. */
    if (walk->event.row != ROW_PYTHON_SAMPLE)
        make_familiar(walk->era, code);
    return true;
}

struct parsed_frame {
    __u64 previous, code, packed;
    bool has_code; /* or else it only marks a call from C */
};

static __always_inline struct parsed_frame parse_frame(const struct python_layout *layout,
                                                       const __u8 *bytes)
{
    __u64 previous = word_in(bytes, layout->frame_previous);

    if (layout->frame_owner && bytes[layout->frame_owner] >= FRAME_OWNED_BY_C)
        return (struct parsed_frame){previous};
    __u64 code = word_in(bytes, layout->frame_code) & ~7ULL; /* 3.14 tags the pointer */
    __u64 position = word_in(bytes, layout->frame_position);
    bool from_c = layout->frame_is_entry ? bytes[layout->frame_is_entry] : !layout->frame_owner;
    position = layout->code_instructions ? (position - code - layout->code_instructions) / 2
                                         : (__u32)position;
    /* A position of -1 is a frame that has not started. */
    position = position >> 31 ? 0 : position < FRAME_NO_POSITION ? position : FRAME_NO_POSITION;
    return (struct parsed_frame){previous, code, FRAME_PACK(code, position) | from_c, true};
}

static __always_inline void add_frame(struct python_walk *walk, const struct parsed_frame *frame)
{
    __u64 count = walk->event.args[0];

    FORGET(count);
    walk->frame = frame->previous;
    walk->hash = probe_mix(walk->hash, frame->packed);
    if (frame->has_code) {
        walk->frames[count % PYTHON_MAX_FRAMES] = frame->packed;
        walk->event.args[0] = count + 1;
    } else if (count) {
        walk->frames[(count - 1) % PYTHON_MAX_FRAMES] |= FRAME_CALLED_FROM_C;
    }
}

/* False once the walk has ended, and then its status says how. */
static __always_inline bool read_frame(struct outlet *outlet, struct python_walk *walk)
{
    const struct python_layout *layout = &walk->process.layout;

    if (!walk->frame) {
        walk->event.status = WALK_WHOLE;
        return false;
    }
    if (!load_object(walk, walk->frame, layout->frame_size))
        return false;
    struct parsed_frame frame = parse_frame(layout, walk->object);
    if (frame.has_code &&
        (walk->event.args[0] >= PYTHON_MAX_FRAMES || !meet_code(outlet, walk, frame.code)))
        return false;
    add_frame(walk, &frame);
    return true;
}

/* Marks the thread's walk as busy. NULL if there is to be none. */
static __always_inline struct python_walk *start_walk(__u32 pid, __u32 tid, __u32 row)
{
    const struct python_process *process = find_python(pid);

    if (!process)
        return NULL;
    struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &tid);
    /* A thread that is exiting has no memory to read, and nothing would remove its entry. */
    if (!walk && read_word(process->code_type)) {
        ADD_ZEROES(&python_walks, &tid, no_walk);
        walk = bpf_map_lookup_elem(&python_walks, &tid);
    }
    if (!walk || walk->busy)
        return NULL;

    *(volatile bool *)&walk->busy = true;
    /* An exec gives a thread its process's id, so the entry of its own can pass to a stranger. */
    if (walk->process.epoch != process->epoch)
        walk->pthread = walk->thread_state = 0;
    walk->process = *process;
    walk->era = era_of(&walk->process, pid);
    walk->hash = walk->era ?: process->epoch;
    walk->event = (struct probe_event){bpf_ktime_get_ns(), pid, tid, row, .status = WALK_CUT};
    return walk;
}

static __always_inline bool is_worth_sending(const struct python_walk *walk, __u64 count,
                                             bool is_sample)
{
    if (walk->event.status == WALK_FAILED || count > PYTHON_MAX_FRAMES)
        return false;
    /* A tick can come while a frame is half linked. */
    return !is_sample || (walk->hash != walk->sent_hash &&
                          (walk->event.status != WALK_CUT || count == PYTHON_MAX_FRAMES));
}
