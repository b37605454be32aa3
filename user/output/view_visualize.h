/* The tables of a visualize_data.bin, by core and source file, as text or JSON. */
#pragma once

#include "hotspots/options.h"
#include "hotspots/visualize.h"
#include "output/view.h"

/* The request has no summary. */
int visualize_view(const struct view_request *request, const struct visualize *data,
                   const struct hotspot_options *options);
