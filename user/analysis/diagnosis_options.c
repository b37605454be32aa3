#include "analysis/diagnosis_options.h"

void diagnosis_options_free(struct diagnosis_options *options)
{
    (void)options;
}
