/* What is compared of a run, whether it comes from a capture or from a stored summary. */
#pragma once

#include "analysis/site_line.h"

struct run_site {
    uint64_t id;
    uint64_t shape;        /* a hash of its functions and files, without lines or addresses */
    ARRAY(uint32_t) lines; /* they put the sites of one shape in order */
    struct place_text line;
    uint64_t allocations, live_bytes, bytes_at_peak;
    const struct site *site; /* NULL from a stored summary */
};

struct run_book {
    uint32_t process, pid;
    int32_t rank, device;
    enum layer layer;
    uint64_t live_bytes, peak_bytes;
    bool attached_late;
    ARRAY(struct run_site) sites;
    const char *host; /* NULL for a run on one host, and from a stored summary */
};

/* Start with zeroes. */
struct run {
    const char *name;
    bool complete;
    uint64_t sample_bytes; /* not 0 if its sites are estimates */
    ARRAY(struct run_book) books;
    const struct summary *summary; /* NULL if it was stored */
};

int run_of_summary(struct run *run, const struct summary *summary);
/* Whether the file starts like JSON. */
bool is_stored_summary(const char *path);
int run_of_stored_summary(struct run *run, const char *path, const struct filter *filter);
void run_free(struct run *run);

/* Frames are added native ones first, each kind innermost first. Texts can be NULL. */
int run_site_add_frame(struct run_site *site, const char *function, const char *file,
                       uint32_t line);
