/* Recordings that go on for days. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"
#include "rolling/roll.h"

static int read_max_disk(struct options *options, const char *text)
{
    if (parse_bytes(text, &options->max_disk) || options->max_disk < MIN_MAX_DISK)
        return fail("a size of 256K or more, such as 500M or 20G");
    return 0;
}

const struct option_row days_options[] = {
    {"max-disk", 0, COMMAND_RECORD, "SIZE", "drop the oldest events beyond this (default 2G)",
     read_max_disk},
    {0},
};
