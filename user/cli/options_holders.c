/* The instants and marks that views of holders are about. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

const struct option_row holders_options[] = {
    {0},
};
