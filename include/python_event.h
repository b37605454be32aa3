/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the BPF programs and the recorder share about CPython. */
#pragma once

#include "probe_event.h"

#define PYTHON_MAX_FRAMES 512

/* Offsets that are the same in every supported version. */
#define PY_OBJECT_TYPE 8
#define PY_OBJECT_LENGTH 16
#define PY_STRING_STATE 32
#define PY_BYTES_DATA 32
#define PY_STRING_WIDTH(state) ((state) >> 2 & 7)
#define PY_STRING_IS_COMPACT(state) ((state) >> 5 & 1)
#define PY_STRING_IS_ASCII(state) ((state) >> 6 & 1)

/* Offsets that differ. Where 0 is no place for a field, it means that the version lacks it. */
struct python_layout {
    __u16 runtime_main_interpreter, interpreter_threads;
    __u8 thread_pthread, thread_frame;
    __u8 has_cframe, cframe_frame; /* 3.11 and 3.12 keep the current frame one step away */
    __u8 frame_size, frame_previous, frame_code, frame_position, frame_is_entry, frame_owner;
    __u8 code_size, code_name, code_file, code_lines, code_first_line, code_first_traceable;
    __u8 code_version;
    __u8 code_instructions; /* without it, a frame's position is a number and not a pointer */
    __u8 ascii_data, compact_data, tuple_items;
};

struct python_process {
    __u64 runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    __u64 runtime_size;
    __u64 pid_namespace_inode;
    __u64 epoch; /* code objects that were sent under another are sent again */
    /* A probe reports each code object's death, so that an address is enough to know one by. */
    __u8 deaths_watched;
    /* That probe is bound to the main thread. Its end stops the probe, and clears this at once. */
    __u8 has_eras;
    struct python_layout layout;
};

/* Values of probe_event.row that are no row of the catalogue. */
enum {
    /*
     * A part of a code object, sent before its first use. args: the part's address, the code's,
     * which part, and the first line with the first traceable position above it.
     */
    ROW_PYTHON_CODE = 0xfffd,
    /* args[0] frames follow, and `status` is an enum python_walk_end. */
    ROW_PYTHON_STACK = 0xfffe, /* of the thread's next event */
    ROW_PYTHON_SAMPLE = 0xffff,
};

enum python_code_part {
    CODE_NAME,
    CODE_FILE,
    CODE_LINES,
};

enum python_walk_end {
    WALK_WHOLE,
    WALK_CUT,
    WALK_FAILED, /* nothing is sent */
};

/* A frame in 64 bits: its code's address, its position there, and whether C called it. */
#define FRAME_NO_POSITION 0x3ffffULL
#define FRAME_CALLED_FROM_C 1ULL
#define FRAME_PACK(code, position) ((code) >> 3 << 19 | (position) << 1)
#define FRAME_CODE(frame) ((frame) >> 19 << 3)
#define FRAME_POSITION(frame) ((frame) >> 1 & FRAME_NO_POSITION)
