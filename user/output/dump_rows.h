/* The rows of the vendor's dump as data, for each format to spell in its own way. */
#pragma once

#include "output/export.h"

#define MAX_ROW_VALUES 18
#define ROW_TEXT_SIZE 24

enum value_kind {
    VALUE_NUMBER,
    VALUE_ADDRESS,
    VALUE_TEXT, /* it can come from the job */
};

/* One key of the Attr column. */
struct row_value {
    const char *key;
    enum value_kind kind;
    union {
        uint64_t number;
        const char *text;
    };
};

/* Its pointers are valid only while it is being shown. */
struct vendor_row {
    uint64_t id;
    const char *event, *type;
    const char *name; /* NULL if it has none */
    uint64_t wall_ns;
    uint32_t pid, tid;
    int32_t device;
    bool has_pointer;
    uint64_t pointer;
    uint32_t process, stack; /* for the stack columns; the stack can be 0 */
    size_t value_count;
    struct row_value values[MAX_ROW_VALUES];
    char scratch[48]; /* for a name or value that has to be composed */
};

/* Shows the rows in time order, until `take` gives other than 0. */
int dump_rows_replay(const struct export_request *request, struct progress *progress,
                     int (*take)(void *context, const struct vendor_row *row), void *context);

/* The capture is incomplete, or has dropped its oldest events. */
bool dump_has_gaps(const struct summary *summary);
/* The row that closes such a dump, so that it does not read back as complete. */
struct vendor_row dump_row_of_gaps(const struct summary *summary, uint64_t id, uint32_t pid);

/* These may use the buffer. An absent pointer or device is N/A. */
const char *row_value_text(const struct row_value *value, char buffer[ROW_TEXT_SIZE]);
const char *row_pointer_text(const struct vendor_row *row, char buffer[ROW_TEXT_SIZE]);
const char *row_device_text(const struct vendor_row *row, char buffer[ROW_TEXT_SIZE]);
