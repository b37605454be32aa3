/* Finds the functions that --api chose in one file, and plans a probe for each. */
#pragma once

#include "base/array.h"
#include "probe/api_prototypes.h"
#include "probe/plan.h"

#define API_NAME_SIZE 128

struct api_function {
    char name[API_NAME_SIZE];              /* without Impl */
    const struct api_prototype *prototype; /* or NULL */
    bool is_impl;                          /* the function of its name forwards to it */
    bool has_exits;                        /* all of them are probed */
    bool jumps_on; /* some lie outside it, so that it may end in another timed function */
};

struct api_probe {
    uint16_t row, kind;
    uint8_t argument_count;
    bool is_impl;
    struct probe_plan plan;
};

struct api_findings {
    ARRAY(struct api_probe) probes;
    size_t too_many; /* functions that were left out for MAX_API_FUNCTIONS */
    size_t unsafe;   /* those that have no instruction that can be probed */
    char first_unsafe[API_NAME_SIZE];
};

/* Fills empty findings, whose probes the caller frees either way. Any thread can call it. */
int api_search(struct elf_file *file, struct api_findings *findings);
/* Fails, saying why, if not even its entry can be probed. It leaves `row` alone. */
int api_plan(struct elf_file *file, const struct elf_function *function,
             const struct api_prototype *prototype, struct api_probe *probe);
/* For the row of an entry. */
const struct api_function *api_function_of(uint16_t row);
