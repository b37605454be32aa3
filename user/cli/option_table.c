#include "cli/option_table.h"

#include "base/error.h"
#include "base/units.h"

static const struct option_row general_options[] = {
    {"help", 'h', ALL_COMMANDS, NULL, "show this help", SWITCH(help)},
    {"version", 'V', ALL_COMMANDS, NULL, "show the version", SWITCH(version)},
    {0},
};

static const struct option_row *const topics[] = {
    record_options,  days_options,     live_options,    filter_options,
    output_options,  view_options,     holders_options, diagnosis_options,
    compare_options, hotspots_options, vendor_options,  general_options,
};

const struct option_row *option_row_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        for (const struct option_row *row = topics[i]; row->name; row++)
            if (!index--)
                return row;
    return NULL;
}

int read_pid(const char *text, uint64_t *pid)
{
    return parse_integer(text, INT32_MAX, pid) || !*pid ? fail("a process id") : 0;
}
