/* Captures as inputs, while their recording may be deleting the oldest. */
#pragma once

#include "import/sources.h"

/* Adds all the segments that lie beside this one, which need not exist itself. */
int add_segments_of(struct sources *sources, const char *path, const char *input);
/* Adds a file that was named. A segment that has just been rolled away is passed over. */
int add_named_file(struct sources *sources, const char *path, const char *input);
