/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the BPF programs and the recorder share. None of it is stored or public. */
#pragma once

#include <linux/types.h>

#define SHARED_INLINE static inline __attribute__((always_inline))

#define PROBE_ARGS 6
#define PROBE_TEXT_SIZE 1024
#define PROBE_MAX_STACK 131072
/* How many awaited calls can be open at once on one thread. */
#define PROBE_OPEN_CALLS 6
/* How many pieces of the target's memory can go with one event. */
#define PROBE_PEEKS 4

/*
 * Linux 5.10 has no attach cookie. An entry probe is told from the others by the offset of its
 * instruction within a page, which loading does not change, and by which copy of the program
 * (its lane) runs.
 */
#define PROBE_KEY(lane, address) ((__u32)((lane) << 12 | ((address)&0xfff)))

/* Calls that belong together. Each family has its rows, its decoder, and perhaps a BPF hook. */
enum call_family_id {
    FAMILY_DRIVER,
    FAMILY_TENSORS,
    FAMILY_MARKS,
    FAMILY_LAUNCHES,
    FAMILY_TORCH_NPU,
    FAMILY_FRAMEWORKS,
    FAMILY_CUSTOM,
    FAMILY_HEAP,
    FAMILY_API,
    FAMILY_COUNT
};

/* A kind of call is numbered within its family. */
#define FIRST_KIND(family) ((family) << 8)
#define KIND_FAMILY(kind) ((kind) >> 8)
#define KIND_INDEX(kind) ((kind)&0xff)

/* What the options ask for beyond the default rows. */
enum feature {
    FEATURE_HOST_HEAP = 1 << 0,
    FEATURE_ACCESSES = 1 << 1,
    FEATURE_API = 1 << 2,
    FEATURE_NO_SHORTCUTS = 1 << 3,
};

struct probe_settings {
    __u64 features;
    __u64 min_heap_size;
    __u64 sample_bytes; /* --sample-stacks, or 0 */
};

enum probe_action {
    PROBE_EMIT_ENTRY = 1 << 0,
    PROBE_EMIT_RESULT = 1 << 1,
    PROBE_EMIT_FAILURE = 1 << 2, /* the result, only if it is not 0 */
    PROBE_STACK = 1 << 3,
    PROBE_READ_TEXT = 1 << 4,       /* args[0] points to a string */
    PROBE_READ_OUT = 1 << 5,        /* args[0] points to a value that a successful call fills */
    PROBE_RESULT_OPTIONAL = 1 << 6, /* a result that is not seen loses nothing */
    PROBE_TWIN = 1 << 7,            /* another attachment may fire on the same instruction */
    PROBE_PYTHON_STACK = 1 << 8,
    PROBE_READ_STD_STRING = 1 << 9, /* args[0] points to a std::string */
    PROBE_READ_MESSAGE = 1 << 10,   /* args[0] and args[1] are a Python call's tuple and keywords */
    PROBE_FORGET_CODE = 1 << 11,    /* args[0] is a Python code object that is being freed */
    PROBE_NO_END = 1 << 12,         /* the end of the range that it starts is not probed */
    PROBE_RETURNS_VALUE = 1 << 13,  /* its result is no status: it goes whole in RESULT_ARG */
    PROBE_HOOK_ENTRY = 1 << 14,     /* see hooks.bpf.h */
    PROBE_HOOK_RESULT = 1 << 15,
    PROBE_NOTE_CALLER = 1 << 16, /* CONTEXT_ARG gets the return address, which may be signed */
    PROBE_NOTE_FRAME = 1 << 17,  /* CONTEXT_ARG gets the caller's stack pointer */
    PROBE_FREES = 1 << 23,       /* only a few calls get their stacks: see free_stacks.bpf.h */
    PROBE_KEEP_CALLER = 1 << 24, /* with that: CALLER_ARG gets the return address, unsigned */
    PROBE_MAY_THROW = 1 << 25,   /* all its exits are probed, and a call that takes none threw */
};

#define RESULT_ARG (PROBE_ARGS - 1)
#define CONTEXT_ARG (PROBE_ARGS - 1)
#define CALLER_ARG (PROBE_ARGS - 2)
#define PROBE_AWAITS (PROBE_EMIT_RESULT | PROBE_EMIT_FAILURE)

struct probe_spec {
    __u16 row; /* in the catalogue */
    __u16 kind;
    __u32 actions;
    __u32 frame_size; /* from the stack pointer at the probe to the caller's */
    __u8 arg_count;
    __u8 arg_registers[PROBE_ARGS]; /* indexes into struct pt_regs */
};

enum probe_event_flag {
    EVENT_RESULT = 1 << 0,       /* made as the call returned; otherwise at its entry */
    EVENT_STACK = 1 << 1,        /* a struct probe_stack follows */
    EVENT_TEXT = 1 << 2,         /* a string follows */
    EVENT_TEXT_UNREAD = 1 << 3,  /* the string's page was not in memory */
    EVENT_FROM_CALLER = 1 << 4,  /* the stack starts in the caller of the probed function */
    EVENT_PYTHON_STACK = 1 << 5, /* the last that its thread sent */
    EVENT_OBJECT = 1 << 6,       /* `status` bytes of the Python object at args[0] follow */
    EVENT_NO_END = 1 << 7,
    EVENT_UNSAMPLED = 1 << 13,   /* an allocation that was chosen to have no stack */
    EVENT_KNOWN_STACK = 1 << 14, /* with EVENT_STACK: a struct probe_known_stack follows instead */
    EVENT_FREE_STACK = 1 << 15,  /* a free that was chosen to have a stack */
};

/* A peek was sent just before, for this slot. */
#define EVENT_PEEKED(slot) (1 << 8 << (slot))
/* The row of a peek: an object or text at args[0], for slot args[1] of the thread's next event. */
#define ROW_PEEK 0xfffc

struct probe_event {
    __u64 time;
    __u32 pid, tid; /* in the recorder's pid namespace */
    __u16 row, flags;
    __u32 status;
    __u64 args[PROBE_ARGS]; /* after PROBE_READ_OUT, args[0] is the value that was read */
};

/* A call that has not returned yet. A return probe has replaced its return address. */
struct probe_return {
    __u64 caller_sp, address;
};

struct probe_stack {
    __u64 probe_pc;
    __u64 pc, sp, fp, base, link;
    __u64 start, size; /* of the copy, whose bytes follow; unreadable pages are zeroes */
    __u64 top;         /* where the stack was taken to end, or 0 if no end was in reach */
    struct probe_return returns[PROBE_OPEN_CALLS]; /* unused ones have caller_sp 0 */
};

SHARED_INLINE __u64 probe_mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}
