/* How two runs are compared. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

#include <ctype.h>

static int read_level(struct options *options, const char *text)
{
    unsigned *levels = &options->compare.levels;

    if (!strcmp(text, "site"))
        *levels |= LEVEL_SITE;
    else if (!strcmp(text, "op") || !strcmp(text, "0"))
        *levels |= LEVEL_OPERATOR;
    else if (!strcmp(text, "kernel") || !strcmp(text, "1"))
        *levels |= LEVEL_KERNEL;
    else
        return fail("site, op or kernel");
    return *levels & LEVEL_SITE && *levels != LEVEL_SITE ? fail("site alone, or op, kernel or both")
                                                         : 0;
}

static int read_max_growth(struct options *options, const char *text)
{
    struct growth_limit *limit = &options->compare.max_growth;
    char *rest;

    *limit = (struct growth_limit){text, .share = strtod(text, &rest) / 100};
    limit->is_share = isdigit((unsigned char)*text) && !strcmp(rest, "%");
    return limit->is_share || !parse_bytes(text, &limit->bytes)
               ? 0
               : fail("a size such as 64M, or a share such as 1%%");
}

const struct option_row compare_options[] = {
    {"level", 0, COMMAND_COMPARE, "LEVEL", "site (the default), op or kernel", LIST(read_level)},
    {"vendor-rule", 0, COMMAND_COMPARE, NULL, "give msLeaks's figure for each operator or kernel",
     SWITCH(compare.vendor_rule)},
    {"max-growth", 0, COMMAND_COMPARE, "LIMIT", "exit 3 if a book's peak grew by more (64M, 1%)",
     read_max_growth},
    {0},
};
