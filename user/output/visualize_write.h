/* Writes a map as a visualize_data.bin that MindStudio Insight's Source view can show. */
#pragma once

#include "hotspots/hotspots.h"

#include <stdio.h>

#define VISUALIZE_NAME "visualize_data.bin"

/* The caller checks the stream. */
int visualize_write(FILE *out, const struct hotspots *map);
