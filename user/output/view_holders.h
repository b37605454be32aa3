/* What --at shows when no --view is given. */
#pragma once

#include "output/view.h"

/* The holders view, but as JSON the summary with a `holders` member. */
int holders_or_summary_view(const struct view_request *request);
