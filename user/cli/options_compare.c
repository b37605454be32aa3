/* How two runs are compared. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

const struct option_row compare_options[] = {
    {0},
};
