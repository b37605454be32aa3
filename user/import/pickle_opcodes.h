/* Pickle's opcodes, as Python's pickletools names them. */
#pragma once

#include <stdint.h>

enum pickle_action {
    OP_REFUSED,
    OP_PROTOCOL,
    OP_IGNORED,
    OP_STOP,
    OP_MARK,
    OP_POP,
    OP_POP_MARK,
    OP_DUPLICATE,
    OP_NONE,
    OP_UNSIGNED,
    OP_SIGNED,
    OP_LONG,
    OP_FLOAT,
    OP_TEXT,
    OP_BYTES,
    OP_NEW_LIST, /* this and the next three take the argument's count of values from the stack */
    OP_NEW_DICT,
    OP_ADD_TO_LIST,
    OP_ADD_TO_DICT,
    OP_MEMOIZE,
    OP_PUT,
    OP_GET,
};

#define SINCE_MARK UINT8_MAX

struct pickle_opcode {
    const char *name; /* NULL if there is no such opcode */
    enum pickle_action action;
    uint8_t width;    /* of the little-endian argument that follows */
    uint8_t argument; /* if none follows */
};

extern const struct pickle_opcode pickle_opcodes[UINT8_MAX + 1];
