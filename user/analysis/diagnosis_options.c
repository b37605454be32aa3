#include "analysis/diagnosis_options.h"

void diagnosis_options_free(struct diagnosis_options *options)
{
    array_free(&options->peak_limits);
    suppressions_free(&options->suppressions);
}
