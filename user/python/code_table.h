/* One process's code objects, by address, as the probes last described them. */
#pragma once

#include "base/map.h"
#include "python/interpreter.h"

struct python_code {
    char *name, *file; /* NULL if they could not be read */
    uint8_t *lines;
    size_t lines_size;
    bool lines_cut;
    uint32_t first_line;
    uint32_t first_traceable; /* a frame at an earlier position is not yet part of the stack */
    struct map frames;        /* the caller's id for a position, until the code is replaced */
};

#define CODE_TABLE MAP_OF(struct python_code)

/* Takes in a ROW_PYTHON_CODE event. `object` is the part's bytes, of which there can be none. */
int code_table_define(struct map *table, const struct interpreter *interpreter,
                      const struct probe_event *event, const uint8_t *object, size_t size);
void code_table_free(struct map *table);
uint32_t python_code_line(const struct python_code *code, const struct interpreter *interpreter,
                          uint32_t position);
