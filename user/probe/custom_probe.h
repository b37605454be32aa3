/* The allocators that --probe describes, as LIBRARY:ALLOC[(WORD,...)][=status]:FREE[...]. */
#pragma once

#include "probe/catalogue.h"

#include <limits.h>

#define MAX_CUSTOM_PROBES 16

struct custom_function {
    char symbol[1024];
    uint16_t kind;
    unsigned given;                /* a bit for each enum custom_argument that it has */
    uint8_t positions[PROBE_ARGS]; /* by enum custom_argument */
    const struct catalogue_row *row;
};

struct custom_probe {
    char library[PATH_MAX];
    struct custom_function alloc, free;
};

/* Fails with the form that was expected. */
int custom_probe_parse(const char *text, struct custom_probe *probe);
/* Adds it to these and to the catalogue, so it comes before anything is searched. */
int custom_probe_add(const char *text);
extern struct custom_probe custom_probes[MAX_CUSTOM_PROBES];
extern size_t custom_probe_count;

/* The allocating function that the row stands for, or NULL. */
const struct custom_function *custom_alloc_of(const struct catalogue_row *row);
