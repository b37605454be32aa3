/*
 * What each source line and call instruction caused. An event counts once for every line, file,
 * function and instruction in its stack, however often that recurs, so rows do not add up.
 */
#pragma once

#include "analysis/summary.h"

enum hot_figure {
    HOT_ALLOCATIONS,
    HOT_BYTES,
    HOT_LIVE_BYTES,
    HOT_LAUNCHES, /* this and the rest need --api */
    HOT_COPIED_BYTES,
    HOT_API_NS,
    HOT_FIGURE_COUNT
};

struct hot_figures {
    uint64_t of[HOT_FIGURE_COUNT];
};

struct hot_instruction {
    const char *module;
    uint64_t address;   /* of the call itself, in the ELF file */
    const char *text;   /* disassembled */
    const char *callee; /* or NULL */
    struct hot_figures figures;
};

/* A source line, or a whole function where there is no debug data. */
struct hot_line {
    uint32_t number;      /* from 1; 0 for a function */
    const char *function; /* or NULL */
    struct hot_figures figures;
    /* Indexes in the map's instructions, by address. Inlining puts one under several lines. */
    ARRAY(size_t) instructions;
};

enum hot_file_kind {
    HOT_NATIVE,
    HOT_PYTHON,
    HOT_PYTHON_LIBRARY,
    HOT_BINARY, /* code without debug data: the path is a module's, and the lines are functions */
};

struct hot_file {
    const char *path;
    enum hot_file_kind kind;
    bool names_sites;    /* it has the line by which a report names some stack */
    const char *text;    /* all of it, as bytes from the target; NULL if the capture lacks it */
    const char *refusal; /* why --source left it out, as a phrase; else NULL */
    struct hot_figures figures;
    ARRAY(struct hot_line) lines; /* by number; functions, hottest first */
};

/* Its texts belong to the summary. */
struct hotspots {
    enum layer layer;       /* of the allocations */
    unsigned other_layers;  /* 1 << layer for each with allocations that are left out */
    uint64_t untimed_calls; /* outermost ones whose end was not seen, which bring no time */
    uint64_t shallow_calls; /* with only their caller for a stack */
    bool has_calls;         /* it was recorded with --api */
    bool has_sources;       /* it was recorded with --source */
    bool is_estimated;      /* it was recorded with --sample-stacks */
    struct hot_figures total;
    struct hot_figures unplaced;  /* the part of the total that has no caller in its stack */
    ARRAY(struct hot_file) files; /* the job's own first, then hottest first */
    ARRAY(struct hot_instruction) instructions; /* by module and address */
};

/* Free the map either way. `progress` can be NULL. */
int hotspots_build(struct hotspots *map, const struct summary *summary, struct progress *progress);
void hotspots_free(struct hotspots *map);

/* A figure that is not known is 0 in the map, and must be shown as unknown. */
static inline bool hotspots_know(const struct hotspots *map, enum hot_figure figure)
{
    return figure < HOT_LAUNCHES || map->has_calls;
}
