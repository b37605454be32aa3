/* What recording, `report` and `export` all do with a capture. */
#pragma once

#include "cli/options.h"
#include "cli/run_folder.h"

struct summary *results_read(const struct capture_file *capture, const struct options *options);
struct view_request results_request(FILE *out, const struct summary *summary,
                                    const struct options *options);
int results_print(FILE *out, const struct summary *summary, const struct options *options);
/* Says on stderr how each gate fared, and gives the exit status. */
int results_judge(const struct summary *summary);
int results_announce_gate(const char *name, enum gate_result result, const char *why);
/* Says on stderr if --step-on or --steps matched nothing. */
void results_warn_of_steps(const struct summary *summary);
/* `formats` has a bit for each row of export_formats. */
int results_export(struct export_request request, unsigned formats, struct export_written *written);
