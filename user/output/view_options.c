#include "output/view_options.h"

void view_options_free(struct view_options *options)
{
    array_free(&options->markers.times);
    array_free(&options->markers.marks);
}
