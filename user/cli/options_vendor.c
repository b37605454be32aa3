/* The vendor's spellings. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

const struct option_row vendor_options[] = {
    {0},
};
