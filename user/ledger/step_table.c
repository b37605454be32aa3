#include "ledger/step_table.h"

#include "base/hot_path.h"
#include "ledger/book.h"

void step_table_init(struct step_table *table, bool compares_sites)
{
    *table = (struct step_table){
        .compares_sites = compares_sites,
        .tallies = MAP_OF(struct site_change),
    };
}

void step_table_free(struct step_table *table)
{
    array_free(&table->rows);
    array_free(&table->changes);
    map_clear(&table->tallies);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

static uint64_t size_of_change(const struct site_change *change)
{
    return MAX(distance(change->now.allocated, change->before.allocated),
               distance(change->now.freed, change->before.freed));
}

static int compare_changes(const void *left, const void *right)
{
    const struct site_change *a = left, *b = right;

    return COMPARE(size_of_change(b), size_of_change(a)) ?: COMPARE(a->site->stack, b->site->stack) ?: COMPARE(a->site->unsampled, b->site->unsampled);
}

static struct step_row *row_of_group(const struct step_table *table, uint32_t group)
{
    bool has_row = table->rows.count && array_last(&table->rows)->group == group;

    return has_row ? array_last(&table->rows) : NULL;
}

static int list_changes(struct step_table *table)
{
    struct step_row *row = row_of_group(table, table->tallied_group);
    const struct site_change *tally;

    if (!row || row->group == 1)
        return 0;
    row->first_change = table->changes.count;
    map_for_each (tally, &table->tallies)
        if (size_of_change(tally) && array_push(&table->changes, *tally))
            return -1;
    row->changed_sites = table->changes.count - row->first_change;
    if (row->changed_sites)
        qsort(table->changes.items + row->first_change, row->changed_sites, sizeof(*tally),
              compare_changes);
    table->changes.count = row->first_change + MIN(row->changed_sites, MAX_SITE_CHANGES);
    return 0;
}

/* Idle sites are dropped, so that a step costs no more than the sites that it uses. */
static int carry_tallies(struct step_table *table, uint32_t group)
{
    struct map finished = table->tallies;
    const struct site_change *tally;
    int result = 0;

    table->tallies = MAP_OF(struct site_change);
    map_for_each (tally, &finished) {
        if (group != table->tallied_group + 1 || !(tally->now.allocated | tally->now.freed))
            continue;
        struct site_change *next = map_ensure(&table->tallies, map_key_of(tally));
        if (next)
            *next = (struct site_change){tally->site, .before = tally->now};
        else
            result = -1;
    }
    map_clear(&finished);
    table->tallied_group = group;
    return result;
}

static void add(struct turnover *sum, struct turnover bytes)
{
    sum->allocated += bytes.allocated;
    sum->freed += bytes.freed;
}

static int tally_site(struct step_table *table, uint32_t group, const struct site *site,
                      struct turnover bytes)
{
    if (group != table->tallied_group && (list_changes(table) || carry_tallies(table, group)))
        return -1;
    struct site_change *tally = map_ensure(&table->tallies, site_key(site->stack, site->unsampled));
    if (!tally)
        return -1;
    tally->site = site;
    add(&tally->now, bytes);
    return 0;
}

static void add_to_row(struct step_table *table, const struct step *step, struct turnover bytes)
{
    struct step_row *row = array_last(&table->rows);

    row->last_step = step->number;
    row->peak = MAX(row->peak, table->live_bytes);
    add(&row->turnover, bytes);
}

RARE_PATH static int count_in_full(struct step_table *table, const struct step *step,
                                   const struct site *site, struct turnover bytes)
{
    uint64_t live_before = table->live_bytes - bytes.allocated + bytes.freed;

    if (table->compares_sites && tally_site(table, step->group, site, bytes))
        return -1;
    if (!step->chosen)
        return 0;
    if (!row_of_group(table, step->group) &&
        array_push(&table->rows, (struct step_row){.step = step->number,
                                                   .group = step->group,
                                                   .start = step->start,
                                                   .live_before = live_before,
                                                   .peak = live_before}))
        return -1;
    add_to_row(table, step, bytes);
    return 0;
}

int step_table_count(struct step_table *table, const struct step *step, const struct site *site,
                     uint64_t allocated, uint64_t freed)
{
    struct turnover bytes = {allocated, freed};

    table->live_bytes += allocated - freed;
    if (!step->group)
        return 0;
    if (table->compares_sites || !step->chosen || !row_of_group(table, step->group))
        return count_in_full(table, step, site, bytes);
    add_to_row(table, step, bytes);
    return 0;
}

void step_table_note_reserved(struct step_table *table, const struct step *step, uint64_t bytes)
{
    struct step_row *row = step->chosen ? row_of_group(table, step->group) : NULL;

    if (row)
        row->reserved = bytes;
}

int step_table_finish(struct step_table *table)
{
    int result = list_changes(table);

    map_clear(&table->tallies);
    return result;
}
