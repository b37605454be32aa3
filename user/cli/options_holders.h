#pragma once

#include "cli/options.h"

/* Lets --at and --mark choose their views, and refuses them with a view that would ignore them. */
int holders_settle_options(struct options *options);
