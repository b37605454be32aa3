#include "analysis/libraries.h"

#include "analysis/book_order.h"
#include "analysis/places.h"

/* An import gives a block without a stack one frame, which says only that. */
static bool is_remark(const struct frame *frame)
{
    return !frame->python && !frame->module && !frame->address && frame->symbols.count &&
           !frame->symbols.items->file;
}

static const char *find_library(const struct dictionary *dictionary, uint32_t stack,
                                enum layer layer)
{
    const char *library = "(no stack)";
    struct places places;

    if (places_of(&places, dictionary, dictionary_stack(dictionary, stack), layer))
        return NULL;
    if (places.list.count) {
        const struct frame *frame = places.list.items[places.caller].frame;

        if (!is_remark(frame))
            library = frame->python ? "(Python)" : frame->module_path ?: "(code in no file)";
    }
    array_free(&places.list);
    return library;
}

const char *callers_library(struct callers *callers, const struct site *site)
{
    enum layer layer = site->book->layer;

    if (site->unsampled)
        return "(stack not sampled)";
    const char **known = map_ensure(&callers->libraries, pack_pair(site->stack, layer));
    if (known && !*known)
        *known = find_library(&callers->summary->dictionary, site->stack, layer);
    return known ? *known : NULL;
}

void callers_free(struct callers *callers)
{
    map_clear(&callers->libraries);
}

const char *called_function(const struct dictionary *dictionary, const struct block *block)
{
    const struct stack *stack = dictionary_stack(dictionary, block->site->stack);
    const struct frame *probed =
        stack->depth ? dictionary_frame(dictionary, stack->frames[0]) : NULL;

    if (block->api || !probed || probed->python || !probed->symbols.count || is_remark(probed))
        return dictionary_name(dictionary, block->api);
    return array_last(&probed->symbols)->function;
}

int tallies_add_site(library_tallies *tallies, struct callers *callers, const struct site *site,
                     struct tally tally)
{
    const char *library = callers_library(callers, site);

    return library ? array_push(tallies, (struct library_tally){site->book, library, tally}) : -1;
}

static int by_library(const void *left, const void *right)
{
    const struct library_tally *a = left, *b = right;

    return book_order(a->book, b->book) ?: strcmp(a->library ?: "", b->library ?: "");
}

static int by_weight(const void *left, const void *right)
{
    const struct library_tally *a = left, *b = right;

    return book_order(a->book, b->book) ?: COMPARE(!a->library, !b->library) ?:
           COMPARE(b->tally.persistent_bytes, a->tally.persistent_bytes) ?:
           COMPARE(b->tally.bytes, a->tally.bytes) ?: by_library(a, b);
}

static void add_tally(struct tally *sum, const struct tally *part)
{
    sum->allocations += part->allocations;
    sum->bytes += part->bytes;
    sum->persistent += part->persistent;
    sum->persistent_bytes += part->persistent_bytes;
}

int tallies_finish(library_tallies *tallies)
{
    size_t kept = 0;

    /* A copy of each row without its library adds up to the book's total. */
    for (size_t i = 0, count = tallies->count; i < count; i++) {
        struct library_tally copy = {tallies->items[i].book, NULL, tallies->items[i].tally};

        if (tallies->items[i].library && copy.tally.allocations && array_push(tallies, copy))
            return -1;
    }
    array_sort(tallies, by_library);
    array_for_each (row, tallies) {
        if (kept && !by_library(&tallies->items[kept - 1], row))
            add_tally(&tallies->items[kept - 1].tally, &row->tally);
        else
            tallies->items[kept++] = *row;
    }
    tallies->count = kept;
    array_sort(tallies, by_weight);
    return 0;
}

/* A book's total stays exact where its libraries are estimates. The arithmetic wraps. */
static int correct_total(library_tallies *tallies, const struct site *site, struct tally shown)
{
    struct tally error = {site->allocations - shown.allocations,
                          site->allocated_bytes - shown.bytes, site->live_blocks - shown.persistent,
                          site->live_bytes - shown.persistent_bytes};

    return array_push(tallies, (struct library_tally){site->book, NULL, error});
}

int tallies_of_summary(library_tallies *tallies, const struct summary *summary)
{
    struct callers callers = CALLERS_OF(summary);
    int status = 0;

    array_for_each (listed, &summary->sites) {
        const struct site *site = listed->site;
        struct site_figures shown = site_estimate(site);
        struct tally tally = {shown.allocations, shown.allocated_bytes, shown.live_blocks,
                              shown.live_bytes};

        if (!status && shown.allocations)
            status = tallies_add_site(tallies, &callers, site, tally);
        if (!status && site->allocations != shown.allocations)
            status = correct_total(tallies, site, tally);
    }
    callers_free(&callers);
    return status ?: tallies_finish(tallies);
}
