/* Tables and remarks, written as text, JSON or CSV. */
#pragma once

#include "output/json.h"
#include "output/screen.h"
#include "output/view.h"

/* How text shows a value. JSON and CSV have bytes and nanoseconds. */
enum column_kind {
    COLUMN_TEXT,
    COLUMN_ID,      /* a number without separators */
    COLUMN_PROCESS, /* its pid; among several hosts, JSON and CSV also get `host` */
    COLUMN_COUNT,
    COLUMN_BYTES,
    COLUMN_BYTE_CHANGE, /* signed */
    COLUMN_TIME,
    COLUMN_LATENCY, /* a time that can be far below a millisecond */
    COLUMN_ADDRESS, /* a hexadecimal string */
    COLUMN_SITE,    /* an id of 16 hexadecimal digits */
    COLUMN_DEVICE,
    COLUMN_SHARE, /* a fraction; as text, a percentage */
};

struct column {
    const char *key;   /* in JSON and CSV */
    const char *title; /* NULL leaves the column out of text */
    enum column_kind kind;
};

/* All zeroes is an unknown value. */
struct cell {
    bool known;
    union {
        uint64_t number;
        int64_t change; /* or a device */
        double share;
        const char *text;
        const struct process *process;
    };
};

#define CELL(value) ((struct cell){true, .number = (value)})
#define CELL_IF(condition, value) ((condition) ? CELL(value) : (struct cell){0})
#define CELL_SIGNED(value) ((struct cell){true, .change = (value)})
#define CELL_SHARE(value) ((struct cell){true, .share = (value)})
#define CELL_TEXT(value) ((struct cell){true, .text = (value)})       /* NULL is unknown */
#define CELL_PROCESS(value) ((struct cell){true, .process = (value)}) /* NULL is unknown */

struct sheet {
    const struct view_request *request;
    struct screen screen;
    struct json json;
    ARRAY(char *) notes; /* JSON has them last */
    unsigned tables;

    const struct column *columns;
    size_t column_count;
    ARRAY(char *) texts; /* of the table's cells, kept until their widths are known */
    uint64_t rows, most_text_rows;
};

/* It says first what the capture, if any, is missing. Calls between report failure at the end. */
void sheet_begin(struct sheet *sheet, const struct view_request *request, const char *view_name);
int sheet_end(struct sheet *sheet);

void sheet_note(struct sheet *sheet, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Ends the table before. In CSV, an empty line comes between tables. */
void sheet_table(struct sheet *sheet, const char *key, const char *title,
                 const struct column *columns, size_t column_count);
/* As text, the table then shows only --top rows, or this many, and counts the others. */
void sheet_limit_rows(struct sheet *sheet, unsigned default_rows);
void sheet_row(struct sheet *sheet, const struct cell *cells);
/* Needed only before writing to the screen directly. */
void sheet_end_table(struct sheet *sheet);
