/* What recording, `report` and `export` all do with a capture. */
#pragma once

#include "cli/options.h"
#include "cli/run_folder.h"

struct summary *results_read(const struct capture_file *capture, const struct filter *filter);
int results_print(FILE *out, const struct summary *summary, const struct options *options);
/* `formats` has a bit for each row of export_formats. */
int results_export(struct export_request request, unsigned formats, struct export_written *written);
