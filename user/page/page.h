/* What the sections of a run's page share. user/web/data.ts describes what they write. */
#pragma once

#include "page/grid.h"
#include "page/stacks.h"

/* Past each of these, the page summarises. Together they keep it under 20 MB. */
struct page_limits {
    size_t sites, cohorts, blocks, level_points, extents, source_bytes;
};

extern const struct page_limits page_default_limits;

/* One site, or else the rest of a library's in a book. */
struct site_row {
    const struct listed_site *listed; /* NULL in a row for the rest */
    const struct book *book;
    const char *library;
    uint32_t rest; /* the index of that row */
    uint64_t folded, allocations, live_blocks, live_bytes, bytes_at_peak; /* of the rest */
};

struct page {
    const struct summary *summary;
    const struct page_limits *limits;
    struct progress *progress;
    struct json *json;
    struct stacks stacks;
    ARRAY(struct site_row) sites;
    struct map site_rows, book_indexes; /* by the address of the summary's */
    bool has_maps;
};

/* The caller checks the stream. `progress` can be NULL. */
int page_write(FILE *out, const struct summary *summary, const struct page_limits *limits,
               struct progress *progress);

/* Each takes one of the summary's, or NULL, and gives -1 for what the page lacks. */
int64_t page_book_index(const struct page *page, const struct book *book);
int64_t page_site_index(const struct page *page, const struct site *site);

/* The sections, in the order in which they are written. */
int page_write_run(struct page *page);
int page_write_sites(struct page *page);
int page_write_findings(struct page *page);
int page_write_history(struct page *page);
int page_write_levels(struct page *page);
int page_write_segments(struct page *page);
int page_write_views(struct page *page);
int page_write_sources(struct page *page);
