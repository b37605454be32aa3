/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Kernel launches and operators. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    /* A launch gives its kernel and stream, then what is listed. `ex` is an rtArgsEx_t. */
    CALL_STUB_LAUNCH = FIRST_KIND(FAMILY_LAUNCHES), /* blocks, buffer, size */
    CALL_STUB_LAUNCH_EX,                            /* blocks, ex */
    CALL_BINARY_LAUNCH_EX,                          /* blocks, ex, tiling key */
    CALL_FUNCTION_LAUNCH,                           /* blocks, buffer, size */
    CALL_FUNCTION_LAUNCH_EX,                        /* blocks, ex */
    CALL_FUNCTION_LAUNCH_OPAQUE,                    /* blocks */
    CALL_SIMT_LAUNCH,                               /* on x86-64, not even its stream */
    CALL_NAMED_LAUNCH,                              /* anything, buffer, size */
    CALL_NAMED_LAUNCH_EX,                           /* blocks, ex */
    CALL_NAMED_LAUNCH_OPAQUE,                       /* blocks */
    CALL_THREE_NAMES_LAUNCH_EX,                     /* blocks, ex */
    CALL_DESCRIPTOR_LAUNCH,
    CALL_GRAPH_LAUNCH,

    CALL_BINARY_UNLOAD,    /* binary */
    CALL_BINARY_LOAD,      /* pointer to the binary, rtDevBinary_t */
    CALL_STUB_REGISTER,    /* symbol, binary, stub */
    CALL_FUNCTION_BY_NAME, /* pointer to the function, binary, name */
    CALL_FUNCTION_BY_KEY,  /* pointer to the function, binary, tiling key */

    CALL_ATEN_OPERATOR,  /* a std::string */
    CALL_ACLNN_NAME,     /* name */
    CALL_ACLNN_OPERATOR, /* executor, workspace, size, stream */
    CALL_ATB_OPERATOR,   /* this, workspace, size */
    CALL_ATB_RUNNER,     /* the pack of tensors; the hook leaves the lengths of its two lists */
};

#define IS_LAUNCH(kind) ((kind) <= CALL_GRAPH_LAUNCH)
#define IS_FUNCTION_LAUNCH(kind) ((kind) >= CALL_FUNCTION_LAUNCH && (kind) <= CALL_SIMT_LAUNCH)

enum launch_argument {
    LAUNCH_KERNEL, /* the hook puts the name's address in place of a function handle */
    LAUNCH_STREAM,
    LAUNCH_BLOCKS,
    LAUNCH_ARGUMENTS,
    LAUNCH_SIZE,
    LAUNCH_KEY = LAUNCH_SIZE,
    LAUNCH_FUNCTION = LAUNCH_SIZE, /* where the hook moves that handle */
};

/* The slots of peeks. */
enum {
    PEEK_ARGUMENTS
};
enum {
    PEEK_SYMBOLS,
    PEEK_SYMBOL_NAMES
};
enum {
    PEEK_FUNCTION_NAME
};
enum {
    PEEK_ATB_INPUTS,
    PEEK_ATB_OUTPUTS
};

/* A launch's event has this status if its arguments were wanted. */
#define LAUNCH_HAS_ARGUMENTS 1
#define MAX_LAUNCH_ARGUMENTS_SIZE 16384

#define ATB_MAX_DIMENSIONS 8
#define ATB_MAX_TENSORS (PROBE_MAX_STACK / sizeof(struct atb_tensor))

struct atb_tensor {
    __s32 dtype, format;
    __s64 dimensions[ATB_MAX_DIMENSIONS];
    __u64 dimension_count;
    __u64 address, host_address, size;
};
