#include "output/view_options.h"

void view_options_free(struct view_options *options)
{
    (void)options;
}
