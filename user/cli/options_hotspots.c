/* The part of a hot-spot map that is shown. */
#include "base/error.h"
#include "cli/option_table.h"

static int read_file(struct options *options, const char *text)
{
    options->hotspots.file = text;
    return *text ? 0 : fail("a path, its end, or a glob such as '*.py'");
}

static int read_core(struct options *options, const char *text)
{
    options->hotspots.core = text;
    return *text ? 0 : fail("a core's name, or " ALL_CORES);
}

const struct option_row hotspots_options[] = {
    {"file", 0, COMMAND_HOTSPOTS, "NAME", "only these files, and whole: a path, its end, or a glob",
     read_file},
    {"core", 0, COMMAND_HOTSPOTS, "NAME", "of a visualize_data.bin: this core, or " ALL_CORES,
     read_core},
    {0},
};
