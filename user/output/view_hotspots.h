/* A capture's hot-spot map, as annotated source or as JSON. */
#pragma once

#include "hotspots/hotspots.h"
#include "hotspots/options.h"
#include "output/sheet.h"

int hotspots_view(const struct view_request *request, const struct hotspots *map,
                  const struct hotspot_options *options);

/* map_json.c */
void hotspots_write_json(struct json *json, const struct hotspots *map,
                         const struct hotspot_options *options);
