/* The sites that matter most, each with a row. The others are folded by book and library. */
#include "analysis/libraries.h"
#include "analysis/site_line.h"
#include "base/error.h"
#include "base/hash.h"
#include "output/json_parts.h"
#include "page/page.h"

struct candidate {
    const struct listed_site *listed;
    bool is_named; /* by a finding */
};

struct lister {
    struct page *page;
    struct callers callers;
    struct map rests; /* 1 + the row, by book and library */
};

static uint64_t weight_of(const struct candidate *candidate)
{
    struct site_figures shown = site_estimate(candidate->listed->site);

    return MAX(shown.live_bytes, shown.bytes_at_peak);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return COMPARE(b->is_named, a->is_named) ?: COMPARE(weight_of(b), weight_of(a)) ?:
           COMPARE(b->listed->site->allocated_bytes, a->listed->site->allocated_bytes) ?:
           COMPARE(a->listed, b->listed);
}

static int find_rest(struct lister *lister, struct site_row *row)
{
    struct page *page = lister->page;
    uint32_t *number = map_ensure(&lister->rests, hash_text(row->library, (uintptr_t)row->book));
    struct site_row rest = {NULL, row->book, row->library, (uint32_t)page->sites.count};

    if (!number || (!*number && array_push(&page->sites, rest)))
        return -1;
    *number = *number ?: (uint32_t)page->sites.count;
    row->rest = *number - 1;
    return 0;
}

static int add_site(struct lister *lister, const struct listed_site *listed, bool gets_row)
{
    struct page *page = lister->page;
    const struct site *site = listed->site;
    struct site_row row = {listed, site->book, callers_library(&lister->callers, site)};
    uint32_t *index = map_ensure(&page->site_rows, (uintptr_t)site);

    if (!row.library || !index || find_rest(lister, &row))
        return -1;
    *index = gets_row ? (uint32_t)page->sites.count : row.rest;
    if (gets_row)
        return array_push(&page->sites, row);
    struct site_row *rest = &page->sites.items[row.rest];
    struct site_figures shown = site_estimate(site);
    rest->folded++;
    rest->allocations += shown.allocations;
    rest->live_blocks += shown.live_blocks;
    rest->live_bytes += shown.live_bytes;
    rest->bytes_at_peak += shown.bytes_at_peak;
    return 0;
}

static int list_sites(struct page *page)
{
    const struct summary *summary = page->summary;
    struct lister lister = {page, CALLERS_OF(summary), MAP_OF(uint32_t)};
    struct candidate *candidates = calloc(summary->sites.count + 1, sizeof(*candidates));
    int status = 0;

    if (!candidates)
        return fail_no_memory();
    for (size_t i = 0; i < summary->sites.count; i++)
        candidates[i].listed = &summary->sites.items[i];
    array_for_each (finding, &summary->findings)
        array_for_each (site, &finding->sites)
            if (summary_listed(summary, *site))
                candidates[summary_listed(summary, *site) - summary->sites.items].is_named = true;
    qsort(candidates, summary->sites.count, sizeof(*candidates), compare_candidates);
    for (size_t i = 0; !status && i < summary->sites.count; i++)
        status = add_site(&lister, candidates[i].listed, i < page->limits->sites);
    free(candidates);
    callers_free(&lister.callers);
    map_clear(&lister.rests);
    return status;
}

static void add_judgement(struct json *json, cJSON *item, const struct judgement *judgement)
{
    const struct history *history = judgement->history;

    json_add_text(json, item, "verdict", verdict_name(judgement->verdict));
    json_add_text(json, item, "reason", judgement->reason);
    if (judgement->suppressed)
        json_add_bool(json, item, "suppressed", true);
    if (judgement->has_bytes_per_step && judgement->bytes_per_step > 0)
        json_add(json, item, "perStep", cJSON_CreateNumber(judgement->bytes_per_step));
    if (judgement->has_bytes_per_hour && judgement->bytes_per_hour > 0)
        json_add(json, item, "perHour", cJSON_CreateNumber(judgement->bytes_per_hour));
    if (!history)
        return;
    json_add_bool(json, item, "byTime", judgement->timeline->by_time);
    cJSON *changes = json_add(json, item, "history", cJSON_CreateArray());
    for (size_t i = 0; i < history_length(history); i++)
        json_add_signed(
            json, changes, NULL,
            (int64_t)(history_at(history, i).high - (i ? history_at(history, i - 1).high : 0)));
}

static struct site_figures figures_of(const struct site_row *row)
{
    const struct site *site = row->listed ? row->listed->site : NULL;

    if (!site)
        return (struct site_figures){row->allocations, 0, row->live_blocks, row->live_bytes,
                                     row->bytes_at_peak};
    return site->unsampled ? site_counts(site) : site_estimate(site);
}

static cJSON *site_item(struct page *page, const struct site_row *row)
{
    const struct site *site = row->listed ? row->listed->site : NULL;
    struct json *json = page->json;
    struct site_figures shown = figures_of(row);
    cJSON *item = cJSON_CreateObject();

    json_add_signed(json, item, "book", page_book_index(page, row->book));
    json_add_integer(json, item, "library", stacks_text(&page->stacks, row->library));
    json_add_integer(json, item, "allocations", shown.allocations);
    json_add_integer(json, item, "blocks", shown.live_blocks);
    json_add_integer(json, item, "live", shown.live_bytes);
    json_add_integer(json, item, "atPeak", shown.bytes_at_peak);
    if (site ? site_is_estimated(site) : row->book->unsampled != NULL)
        json_add_bool(json, item, "estimated", true);
    if (!site) {
        json_add_integer(json, item, "folded", row->folded);
        return item;
    }
    json_add_site_id(json, item, row->listed->id);
    json_add_integer(json, item, "line",
                     stacks_text(&page->stacks, site_line(page->summary, site).text));
    if (site->unsampled)
        json_add_bool(json, item, "unsampled", true);
    if (site_holds_segments(site))
        json_add_text(json, item, "segmentsOf", layer_name(site->pool->layer));
    if (site_was_scanned(site))
        json_add_integer(json, item, "unreachable", site->unreachable_bytes);
    add_judgement(json, item, &row->listed->judgement);
    stacks_add(&page->stacks, item, page->summary, site);
    return item;
}

int page_write_sites(struct page *page)
{
    if (list_sites(page))
        return -1;
    json_begin_list(page->json, "sites");
    array_for_each (row, &page->sites)
        json_write_item(page->json, site_item(page, row));
    json_end_list(page->json);
    return 0;
}
