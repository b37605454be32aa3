/* What is diagnosed, and when the exit status says so. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

const struct option_row diagnosis_options[] = {
    {0},
};
