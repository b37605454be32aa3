#pragma once

#include "../own_frame.h"

#include <stdio.h>
#include <stdlib.h>

/* For a call that gives 0 if all is well. */
#define CHECK(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), abort()) : (void)0)
