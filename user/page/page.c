#include "page/page.h"

#include "output/export_job.h"
#include "page/document.h"

const struct page_limits page_default_limits = {.sites = 20000,
                                                .cohorts = 400000,
                                                .blocks = 50000,
                                                .level_points = 400000,
                                                .extents = 100000,
                                                .source_bytes = 4 << 20};

static int (*const sections[])(struct page *page) = {
    page_write_run,    page_write_sites,    page_write_findings, page_write_history,
    page_write_levels, page_write_segments, page_write_views,    page_write_sources,
};

static int64_t index_in(const struct map *indexes, const void *key)
{
    const uint32_t *index = map_find(indexes, (uintptr_t)key);

    return index ? (int64_t)*index : -1;
}

int64_t page_book_index(const struct page *page, const struct book *book)
{
    return index_in(&page->book_indexes, book);
}

int64_t page_site_index(const struct page *page, const struct site *site)
{
    return index_in(&page->site_rows, site);
}

static int write_sections(struct json *json, void *context)
{
    struct page *page = context;

    page->json = json;
    page->stacks = STACKS_OF(json);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (sections[i](page))
            return -1;
    stacks_write(&page->stacks);
    return 0;
}

int page_write(FILE *out, const struct summary *summary, const struct page_limits *limits,
               struct progress *progress)
{
    struct page page = {summary, limits, progress, .site_rows = MAP_OF(uint32_t),
                        .book_indexes = MAP_OF(uint32_t)};
    int status = document_write(out, summary, "run", write_sections, &page);

    stacks_free(&page.stacks);
    array_free(&page.sites);
    map_clear(&page.site_rows);
    map_clear(&page.book_indexes);
    return status;
}

int html_write(struct export_job *job)
{
    FILE *out = export_open(job, "report");

    if (!out ||
        page_write(out, job->request->summary, &page_default_limits, job->request->progress))
        return -1;
    return export_check(job, out);
}
