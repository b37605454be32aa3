/* The container of msProf's visualize_data.bin: blocks, one after another, with no file header. */
#pragma once

#include <stdint.h>

enum block_type {
    BLOCK_SOURCE = 1, /* a path field comes before its payload, and its length leaves that out */
    BLOCK_LINES = 3,
    BLOCK_INSTRUCTIONS = 4,
};

#define BLOCK_MARK 0x5a
#define BLOCK_ALIGNMENT 4
#define BLOCK_PATH_SIZE 4096
#define BLOCK_JSON_LIMIT (100 << 20)
/* In this version of the instructions' block, each names its own line. */
#define VERSION_WITH_LINES 0

struct __attribute__((packed)) block_header {
    uint64_t length; /* little-endian, with the padding */
    uint8_t type, padding, version, reserved;
};

/* How a column's values are to be read. */
enum dtype {
    DTYPE_HIDDEN = 0,
    DTYPE_INTEGER = 1,
    DTYPE_FLOAT = 2,
    DTYPE_STRING = 3,
    DTYPE_PERCENTAGE = 4,
    DTYPE_JSON = 5,
    DTYPE_SHARES = 100, /* {"Percent": a fraction, "Details": {name: count}} */
};

#define KEY_ADDRESS "Address"
#define KEY_RANGES "Address Range"
#define KEY_LINE "Line"
#define KEY_PLACE "AscendC Inner Code"
#define KEY_SOURCE "Source"
