#include "compare/match.h"

#include "compare/align.h"

static int compare_keys(const struct run_book *a, const struct run_book *b)
{
    return COMPARE(a->rank, b->rank) ?: COMPARE(a->layer, b->layer) ?:
           COMPARE((uint32_t)a->device, (uint32_t)b->device);
}

/* Processes without a rank, or a rank and its workers, are told apart by their size. */
static int by_key_and_peak(const void *left, const void *right)
{
    const struct run_book *a = left, *b = right;

    return compare_keys(a, b) ?: COMPARE(b->peak_bytes, a->peak_bytes) ?: COMPARE(a->process, b->process);
}

static int by_shape_and_lines(const void *left, const void *right)
{
    const struct run_site *a = left, *b = right;
    int order = COMPARE(a->shape, b->shape) ?: COMPARE(a->lines.count, b->lines.count);

    for (size_t i = a->lines.count; !order && i-- > 0;)
        order = COMPARE(a->lines.items[i], b->lines.items[i]);
    return order ?: COMPARE(a->id, b->id);
}

static int add_pair(struct comparison *comparison, const struct run_book *book,
                    const struct run_site *base, const struct run_site *new)
{
    static const struct run_site absent;
    const struct run_site *from = base ?: &absent, *to = new ?: &absent;

    return array_push(&comparison->sites,
                      (struct site_pair){book, base, new,
                                         (int64_t)(to->live_bytes - from->live_bytes),
                                         (int64_t)(to->bytes_at_peak - from->bytes_at_peak)});
}

struct group {
    const struct run_site *sites;
    size_t count;
};

/* A site's figures are the next best sign of it, once its lines have moved. */
static int hash_sites(name_hashes *hashes, struct group group, bool by_id)
{
    for (size_t i = 0; i < group.count; i++) {
        const struct run_site *site = &group.sites[i];

        if (array_push(hashes,
                       by_id ? site->id : site->allocations * 1000003 ^ site->bytes_at_peak))
            return -1;
    }
    return 0;
}

/* Gives how many sites it pairs, or -1. */
static long align_sites(struct group base, struct group new, bool by_id, alignment *steps)
{
    name_hashes from = {0}, to = {0};
    int status = hash_sites(&from, base, by_id) ?: hash_sites(&to, new, by_id) ?: align_names(&from, &to, steps);

    array_free(&from);
    array_free(&to);
    return status ? -1 : (long)(base.count + new.count - steps->count);
}

/*
 * Sites of one shape differ only in their lines. When code has moved, a line's old number can be
 * its neighbour's new one, so where ids do not pair them all, their order and figures are tried.
 */
static int choose_alignment(struct group base, struct group new, alignment *steps)
{
    alignment by_figures = {0};
    long paired = align_sites(base, new, true, steps);

    if (paired < 0 || (size_t)paired == MAX(base.count, new.count) || !base.count || !new.count)
        return paired < 0 ? -1 : 0;
    if (base.count == new.count) {
        steps->count = base.count;
        memset(steps->items, IN_BOTH, base.count);
        return 0;
    }
    long better = align_sites(base, new, false, &by_figures);
    array_free(better >= paired ? steps : &by_figures);
    if (better >= paired)
        *steps = by_figures;
    return better < 0 ? -1 : 0;
}

static int match_group(struct comparison *comparison, const struct run_book *book,
                       struct group base, struct group new)
{
    alignment steps = {0};

    if (base.count <= 1 && new.count <= 1)
        return add_pair(comparison, book, base.count ? base.sites : NULL,
                        new.count ? new.sites : NULL);
    int status = choose_alignment(base, new, &steps);
    array_for_each (step, &steps)
        status = status
                     ?: add_pair(comparison, book, *step == ONLY_IN_NEW ? NULL : base.sites++,
                                 *step == ONLY_IN_BASE ? NULL : new.sites++);
    array_free(&steps);
    return status;
}

static struct group take_shape(struct group *rest, uint64_t shape)
{
    struct group taken = {rest->sites};

    for (; rest->count && rest->sites->shape == shape; rest->sites++, rest->count--)
        taken.count++;
    return taken;
}

static struct group sites_of(const struct run_book *book)
{
    return book ? (struct group){book->sites.items, book->sites.count} : (struct group){0};
}

static int match_sites(struct comparison *comparison, const struct book_pair *pair)
{
    struct group base = sites_of(pair->base), new = sites_of(pair->new);

    while (base.count || new.count) {
        uint64_t shape = MIN(base.count ? base.sites->shape : UINT64_MAX,
                             new.count ? new.sites->shape : UINT64_MAX);

        if (match_group(comparison, pair->new ?: pair->base, take_shape(&base, shape),
                        take_shape(&new, shape)))
            return -1;
    }
    return 0;
}

static uint64_t magnitude(int64_t change)
{
    return change < 0 ? -(uint64_t)change : (uint64_t)change;
}

static uint64_t weight_of(const struct site_pair *pair)
{
    return MAX(magnitude(pair->live_change), magnitude(pair->peak_change));
}

static int by_change(const void *left, const void *right)
{
    const struct site_pair *a = left, *b = right;

    return COMPARE(weight_of(b), weight_of(a)) ?: COMPARE(b->live_change, a->live_change) ?:
           by_key_and_peak(a->book, b->book) ?: COMPARE((a->new ?: a->base)->id, (b->new ?: b->base)->id);
}

static void sort_run(struct run *run)
{
    array_sort(&run->books, by_key_and_peak);
    array_for_each (book, &run->books)
        array_sort(&book->sites, by_shape_and_lines);
}

int comparison_match(struct comparison *comparison)
{
    const struct run *base = &comparison->base, *new = &comparison->new;
    const struct run_book *paired = NULL;

    sort_run(&comparison->base);
    sort_run(&comparison->new);
    for (size_t b = 0, n = 0; b < base->books.count || n < new->books.count;) {
        int order = b == base->books.count ? 1
                    : n == new->books.count
                        ? -1
                        : compare_keys(&base->books.items[b], &new->books.items[n]);
        struct run_book next = order < 0 ? base->books.items[b] : new->books.items[n];
        struct book_pair pair = {order <= 0 ? &base->books.items[b++] : NULL,
                                 order >= 0 ? &new->books.items[n++] : NULL};

        paired = order ? paired : pair.new;
        pair.is_extra = order && paired && !compare_keys(paired, &next);
        if (array_push(&comparison->books, pair) || match_sites(comparison, &pair))
            return -1;
    }
    array_sort(&comparison->sites, by_change);
    return 0;
}

void comparison_free(struct comparison *comparison)
{
    run_free(&comparison->base);
    run_free(&comparison->new);
    array_free(&comparison->books);
    array_free(&comparison->sites);
}
