/* A row of a dump, whether it came from a CSV or a db, and the values in its cells. */
#pragma once

#include "base/util.h"

enum dump_column {
    COLUMN_ID,
    COLUMN_EVENT,
    COLUMN_TYPE,
    COLUMN_NAME,
    COLUMN_TIME,
    COLUMN_PROCESS,
    COLUMN_THREAD,
    COLUMN_DEVICE,
    COLUMN_POINTER,
    COLUMN_ATTR,
    COLUMN_PYTHON_STACK, /* a dump need not have this or the next */
    COLUMN_C_STACK,
    COLUMN_COUNT
};

#define MAX_FIELDS 256

struct dump_header {
    size_t field_count;
    int field_of[COLUMN_COUNT]; /* -1 if it is missing */
    bool microseconds;
    const char *repeated;   /* the name of a column that it has twice, or NULL */
    const char *other_kind; /* what the file is instead, and what to do; or NULL */
};

struct dump_row {
    const char *path;
    const struct dump_header *header;
    uint64_t number;           /* as a spreadsheet or SQLite counts */
    char *cells[COLUMN_COUNT]; /* never NULL; they may be overwritten */
    bool is_torn;              /* the file ends inside it, and it has no cells */
};

struct row_sink {
    int (*take)(void *context, struct dump_row *row);
    void *context;
};

int dump_csv_read(const char *path, const struct row_sink *sink);
int dump_db_read(const char *path, const struct row_sink *sink);

void dump_header_init(struct dump_header *header);
void dump_header_add(struct dump_header *header, const char *name);
/* It has enough of a dump's columns to be meant as the header, or is a related file's. */
bool dump_header_is_recognised(const struct dump_header *header);
int dump_header_check(const struct dump_header *header, const char *path);

/* Fails with the file, row and column before the message. */
int fail_cell(const struct dump_row *row, enum dump_column column, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Cuts white space from both ends, in place. */
char *trim(char *text);
/* Empty, or N/A. */
bool is_absent(const char *text);
/* A whole number, in decimal or after 0x. `text` is the column's cell, or a part of it. */
int dump_number(const struct dump_row *row, enum dump_column column, const char *text,
                uint64_t maximum, uint64_t *value);
