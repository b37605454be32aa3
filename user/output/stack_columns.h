/* The dump's two stack columns. */
#pragma once

#include "output/dump_rows.h"
#include "output/export.h"

/* Each is NULL if it is empty. Frames end with a newline, the only control character in them. */
struct stack_cells {
    char *python, *native;
};

/* Keeps the text of each stack. */
struct stack_columns {
    const struct export_request *request;
    void (*write_text)(FILE *out, const char *text);
    struct map cells;
};

#define STACK_COLUMNS(request, write_text)                                                         \
    ((struct stack_columns){request, write_text, MAP_OF(struct stack_cells)})

int stack_columns_of(struct stack_columns *stacks, const struct vendor_row *row,
                     struct stack_cells *cells);
void stack_columns_free(struct stack_columns *stacks);
