#include "compare/align.h"

#include "base/error.h"

struct search {
    const uint64_t *base, *new;
    int64_t base_count, new_count;
    int64_t *furthest; /* in the base, for each number of differences and each diagonal */
};

/* After d differences, the diagonals are -d, -d + 2, ..., d. */
static int64_t *furthest_at(const struct search *search, int64_t d, int64_t diagonal)
{
    return &search->furthest[d * (d + 1) / 2 + (diagonal + d) / 2];
}

static bool comes_from_above(const struct search *search, int64_t d, int64_t diagonal)
{
    return diagonal == -d || (diagonal != d && *furthest_at(search, d - 1, diagonal - 1) <
                                                   *furthest_at(search, d - 1, diagonal + 1));
}

/* Where the path is once it has taken its last difference. */
static int64_t start_of(const struct search *search, int64_t d, int64_t diagonal)
{
    if (!d)
        return 0;
    return comes_from_above(search, d, diagonal) ? *furthest_at(search, d - 1, diagonal + 1)
                                                 : *furthest_at(search, d - 1, diagonal - 1) + 1;
}

/* Gives the diagonal of the path that has gone furthest with d differences. */
static int64_t extend(const struct search *search, int64_t d, bool *finished)
{
    int64_t best = -d, best_reach = -1;

    for (int64_t diagonal = -d; diagonal <= d && !*finished; diagonal += 2) {
        int64_t x = start_of(search, d, diagonal), y = x - diagonal;

        while (x < search->base_count && y < search->new_count && search->base[x] == search->new[y])
            x++, y++;
        *furthest_at(search, d, diagonal) = x;
        *finished = x >= search->base_count && y >= search->new_count;
        int64_t reach = MIN(x, search->base_count) + MIN(y, search->new_count);
        if (reach > best_reach || (reach == best_reach && llabs(diagonal) < llabs(best)))
            best = diagonal, best_reach = reach;
    }
    return best;
}

/* Appends the path, leaving out its steps beyond either list, and moves the search past it. */
static int take_path(struct search *search, int64_t d, int64_t diagonal, alignment *steps)
{
    int64_t x = *furthest_at(search, d, diagonal);
    int64_t base_used = MIN(x, search->base_count), new_used = MIN(x - diagonal, search->new_count);
    size_t first = steps->count;

    if (array_reserve(steps, first + (size_t)(base_used + new_used)))
        return -1;
    for (; d >= 0; d--) {
        int64_t start = start_of(search, d, diagonal);
        bool from_above = d && comes_from_above(search, d, diagonal);

        for (x = *furthest_at(search, d, diagonal); x > start; x--)
            steps->items[steps->count++] = IN_BOTH;
        if (d && (from_above ? start - diagonal <= search->new_count : start <= search->base_count))
            steps->items[steps->count++] = from_above ? ONLY_IN_NEW : ONLY_IN_BASE;
        diagonal += from_above ? 1 : -1;
    }
    for (size_t last = steps->count; first + 1 < last; first++, last--) {
        uint8_t step = steps->items[first];

        steps->items[first] = steps->items[last - 1];
        steps->items[last - 1] = step;
    }
    *search = (struct search){search->base + base_used, search->new + new_used,
                              search->base_count - base_used, search->new_count - new_used,
                              search->furthest};
    return 0;
}

int align_names(const name_hashes *base, const name_hashes *new, alignment *steps)
{
    size_t most = MIN(base->count + new->count, EXACT_DIFFERENCES),
           cells = (most + 1) * (most + 2) / 2;
    struct search search = {base->items, new->items, (int64_t)base->count, (int64_t) new->count,
                            calloc(cells, sizeof(int64_t))};
    int status = search.furthest ? 0 : fail_no_memory();

    while (search.furthest && !status && search.base_count && search.new_count) {
        bool finished = false;
        int64_t d = 0, diagonal = extend(&search, d, &finished);

        while (!finished && d < EXACT_DIFFERENCES)
            diagonal = extend(&search, ++d, &finished);
        status = take_path(&search, d, diagonal, steps);
    }
    for (int64_t i = 0; !status && i < search.base_count + search.new_count; i++)
        status = array_push(steps, search.base_count ? ONLY_IN_BASE : ONLY_IN_NEW);
    free(search.furthest);
    return status;
}
