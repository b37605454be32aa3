/* Reads a visualize_data.bin. Any bytes at all give either its tables or an error. */
#pragma once

#include "base/array.h"
#include "base/util.h"
#include "hotspots/visualize_format.h"

#include <cjson/cJSON.h>

#define VISUALIZE_MAX_COLUMNS 64

struct visualize_block {
    uint64_t offset, length;
    uint8_t type, padding, version;
};

struct visualize_column {
    const char *name;
    int dtype; /* enum dtype, or a code that is not known */
};

struct visualize_table {
    cJSON *document; /* NULL if the file has no such block */
    ARRAY(const char *) cores;
    ARRAY(struct visualize_column) columns; /* without the hidden ones, and the line's number */
    const cJSON *rows;
};

struct visualize_row {
    const cJSON *values;
    uint32_t line; /* 0 if unknown */
};

struct visualize_file {
    const char *path; /* NULL in the last, for instructions that are in no line's ranges */
    const char *text; /* or NULL */
    ARRAY(struct visualize_row) lines, instructions; /* by number, and by address */
};

struct visualize_source {
    char *path, *text;
};

struct visualize {
    ARRAY(struct visualize_block) blocks;
    ARRAY(struct visualize_source) sources;
    struct visualize_table lines, instructions;
    bool instructions_name_lines;
    ARRAY(struct visualize_file) files;
};

/* By its name or its first block. A capture is never one. */
bool visualize_recognise(const char *path, int fd);
/* `path` is for messages. Free the result either way. */
int visualize_read(struct visualize *data, const char *path, int fd);
void visualize_free(struct visualize *data);

/* A column's value for the core at this index of its table's. NULL if it has none, or NA. */
const cJSON *visualize_value(const struct visualize_row *row, const struct visualize_column *column,
                             size_t core);
/* What a type of block holds, as a phrase. */
const char *visualize_block_name(uint8_t type);

/* visualize_tables.c: fills in all that follows from the two documents. */
int visualize_arrange(struct visualize *data, uint64_t file_size);
