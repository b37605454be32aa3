/* The parts of the terminal report. Each prints nothing if it has nothing to say. */
#pragma once

#include "output/screen.h"
#include "output/terminal.h"

void view_findings(struct screen *screen, const struct summary *summary, unsigned top,
                   bool full_stacks);
/* The driver's figure for the fullest device, against the trace's. */
void view_device_memory(struct screen *screen, const struct summary *summary);
void view_ranks(struct screen *screen, const struct summary *summary);
void view_books(struct screen *screen, const struct summary *summary);
void view_sites(struct screen *screen, const struct summary *summary, unsigned top_sites,
                bool full_stacks);
void view_steps(struct screen *screen, const struct summary *summary);
void view_step_details(struct screen *screen, const struct summary *summary);
void view_unseen(struct screen *screen, const struct summary *summary);

/* For both tables of steps. The title is the subject, then "step" or the window, then the book. */
void write_step_title(struct screen *screen, const struct summary *summary, const char *subject,
                      const struct book *book);
struct label label_steps(uint32_t first, uint32_t last);
