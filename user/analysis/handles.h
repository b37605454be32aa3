/* Physical handles that a job has unmapped, passed over and never released. */
#pragma once

#include "analysis/summary.h"

/* Adds one finding for each book that has some. */
int handle_findings(struct summary *summary, finding_list *findings);
