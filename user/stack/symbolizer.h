/* Names the addresses of one ELF file. Opening can take seconds. A handle is for one thread. */
#pragma once

#include "base/viewpoint.h"

struct symbolizer;

struct source_place {
    const char *function, *file; /* demangled, without parameters; either can be NULL */
    uint32_t line;
    bool inlined;
    uint64_t function_start; /* 0 if inlined */
};

/*
 * Borrows the descriptor until it is closed. `viewpoint` is that of a process that maps the
 * file, or NULL, and `path` the file's name there: separate debug files are found by them.
 */
struct symbolizer *symbolizer_open(int fd, const struct viewpoint *viewpoint, const char *path);
void symbolizer_close(struct symbolizer *symbolizer);

/*
 * Visits the functions at an address of the file, innermost first, and none if nothing covers it.
 * Stops at, and returns, the first result that is not 0.
 */
int symbolizer_describe(struct symbolizer *symbolizer, uint64_t address,
                        int (*visit)(void *context, const struct source_place *place),
                        void *context);
/* The start of the function at an address, and its mangled name until the next call, or NULL. */
const char *symbolizer_symbol_at(struct symbolizer *symbolizer, uint64_t address, uint64_t *start);
