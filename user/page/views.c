/* Views that the page shows as they are: each is its --json. */
#include "analysis/api_stats.h"
#include "base/error.h"
#include "capture/facts.h"
#include "output/view_hotspots.h"
#include "output/view_writers.h"
#include "page/page.h"

#define LARGEST_VIEW (16 << 20)

struct embedded_view {
    const char *name;
    int (*write)(const struct view_request *request);
    bool (*is_wanted)(const struct page *page);
};

static bool has_ranks(const struct page *page)
{
    array_for_each (process, &page->summary->processes)
        if ((*process)->rank >= 0)
            return true;
    return false;
}

static bool has_maps(const struct page *page)
{
    return page->has_maps;
}

static bool has_calls(const struct page *page)
{
    return api_was_recorded(page->summary);
}

static bool has_sources(const struct page *page)
{
    return dictionary_fact(&page->summary->dictionary, 0, FACT_SOURCES);
}

static int write_hotspots(const struct view_request *request)
{
    struct hotspots map;
    int status = hotspots_build(&map, request->summary, NULL)
                     ?: hotspots_view(request, &map, &(struct hotspot_options){0});

    hotspots_free(&map);
    return status;
}

static const struct embedded_view embedded_views[] = {
    {"ranks", ranks_view, has_ranks},
    {"maps", maps_view, has_maps},
    {"api", api_view, has_calls},
    {"hotspots", write_hotspots, has_sources},
};

/* One that is too large is null, and the page says so. */
static int write_view(const struct page *page, const struct embedded_view *view)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return fail_no_memory();
    int status = view->write(
        &(struct view_request){out, out, page->summary, &(struct view_options){0}, AS_JSON});
    if (fclose(out) && !status)
        status = fail_no_memory();
    if (!status)
        fprintf(page->json->out, "\"%s\":%s", view->name, size <= LARGEST_VIEW ? text : "null");
    free(text);
    return status;
}

int page_write_views(struct page *page)
{
    size_t written = 0;

    fputs(",\"views\":{", page->json->out);
    for (size_t i = 0; i < COUNT_OF(embedded_views); i++) {
        if (!embedded_views[i].is_wanted(page))
            continue;
        if (written++)
            fputc(',', page->json->out);
        if (write_view(page, &embedded_views[i]))
            return -1;
    }
    fputc('}', page->json->out);
    return 0;
}
