/* Fits a map's files and addresses to what MindStudio Insight accepts. */
#pragma once

#include "hotspots/hotspots.h"

#define INSIGHT_MAX_PATH 500
#define INSIGHT_MAX_LINES 10000
#define INSIGHT_MAX_INSTRUCTIONS 1000000

/* As much of a file as Insight shows. Functions without debug data are a line each. */
struct leaf {
    char path[INSIGHT_MAX_PATH + 1];
    const struct hot_file *file;
    size_t first, count; /* of the file's hot lines */
    uint32_t skipped;    /* the file's lines that come before it */
};

struct seat {
    uint64_t address; /* distinct across modules */
    size_t leaf;      /* with `line`, the first that it is under */
    uint32_t line;
};

struct layout {
    ARRAY(struct leaf) leaves;
    ARRAY(struct seat) seats; /* one for each instruction */
};

/* Free the layout either way. */
int layout_build(struct layout *layout, const struct hotspots *map);
void layout_free(struct layout *layout);
/* The number, within its leaf, of the leaf's hot line at this index. */
uint32_t leaf_line_number(const struct leaf *leaf, size_t index);
/* Never empty, and to be freed. Where the capture has no text, names of functions stand in. */
char *leaf_text(const struct leaf *leaf);
