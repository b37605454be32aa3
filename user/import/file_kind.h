/* Tells an input's kind from its first bytes. */
#pragma once

/* Of a line or a row of text, and of a cell in a db. Two stacks of 1,000 frames take far less. */
#define MAX_ROW_SIZE (16 << 20)

enum file_kind {
    FILE_CAPTURE,
    FILE_DB,
    FILE_PICKLE,
    FILE_TEXT, /* anything else; the CSV reader says what is wrong with it */
};

/* Opens a regular file, read-only, or says why not. */
int input_file_open(const char *path);
int file_kind_of(const char *path, enum file_kind *kind);
int fail_to_read_input(const char *path);
