#include "analysis/ranks_lineup.h"

#include <math.h>
#include <xxhash.h>

/* Of steps whose lengths are compared. */
#define LEAST_COMPARED 8
#define MOST_COMPARED 64
/* The best shift must fit this many times better than any other. */
#define CLEAR_LEAD 3

struct rows {
    const struct step_row *items;
    int64_t count;
};

const char *lineup_basis_name(enum lineup_basis basis)
{
    static const char *const names[] = {
        [LINEUP_START] = "start", [LINEUP_RHYTHM] = "rhythm", [LINEUP_CLOCK] = "clock"};

    return names[basis];
}

/* A book has rows only for the steps that changed it. */
static struct rows busiest_rows(const struct process *process)
{
    struct rows most = {0};

    array_for_each (book, &process->books)
        if ((int64_t)(*book)->steps.rows.count > most.count)
            most = (struct rows){(*book)->steps.rows.items, (int64_t)(*book)->steps.rows.count};
    return most;
}

static double length_of(const struct step_row *row)
{
    return (double)(row[1].start - row->start);
}

/* Of the steps' lengths, when row i of `own` is row i + offset of `other`. */
static double misfit(struct rows own, struct rows other, int64_t offset, int64_t wanted)
{
    int64_t first = MAX(0, -offset), end = MIN(own.count, other.count - offset) - 1;
    double sum = 0;

    if (!own.items || !other.items || end - first < wanted)
        return INFINITY;
    for (int64_t i = first; i < first + wanted; i++) {
        const struct step_row *a = &own.items[i], *b = &other.items[i + offset];

        if (a[1].step != a->step + 1 || b[1].step != b->step + 1)
            return INFINITY;
        sum += fabs(length_of(a) - length_of(b));
    }
    return sum;
}

/* Gives two rows that are the same step. */
static bool match_rhythm(struct rows own, struct rows other, const struct step_row *pair[2])
{
    int64_t wanted = MAX(LEAST_COMPARED, MIN(MOST_COMPARED, MIN(own.count, other.count) / 2));
    double best = INFINITY, second = INFINITY;

    for (int64_t offset = -own.count; offset < other.count; offset++) {
        double fit = misfit(own, other, offset, wanted);

        second = fmin(second, fmax(fit, best));
        if (fit >= best)
            continue;
        best = fit;
        pair[0] = &own.items[MAX(0, -offset)];
        pair[1] = &other.items[MAX(0, offset)];
    }
    return pair[0] && pair[1] && isfinite(second) && best * CLEAR_LEAD < second;
}

/* By the first step of each that begins while the other's are under way. */
static bool match_clock(struct rows own, struct rows other, int64_t skew,
                        const struct step_row *pair[2])
{
    for (int64_t i = 0, j = 0; i + 1 < own.count && j + 1 < other.count;) {
        const struct step_row *a = &own.items[i], *b = &other.items[j];
        double apart = (double)a->start + (double)skew - (double)b->start;
        double step_length = length_of(a) / MAX(a[1].step - a->step, 1);

        if (fabs(apart) * 2 <= step_length) {
            pair[0] = a;
            pair[1] = b;
            return true;
        }
        *(apart < 0 ? &i : &j) += 1;
    }
    return false;
}

static uint64_t host_key(const struct process *process)
{
    return process->host ? XXH3_64bits(process->host, strlen(process->host)) : 0;
}

int lineup_find(struct lineup_reference *reference, const struct process *process,
                struct lineup *lineup)
{
    struct rows own = busiest_rows(process), other = busiest_rows(reference->process);
    const int64_t *known_skew = map_find(&reference->skews, host_key(process));
    bool shares_clock = host_key(process) == host_key(reference->process);
    const struct step_row *pair[2] = {0};

    *lineup = (struct lineup){.first_row = own.count ? own.items->step : 1};
    if (!steps_count(&process->steps) ||
        process->steps.plan->source != reference->process->steps.plan->source)
        return 0;
    if (!process->attached_late && !reference->process->attached_late) {
        lineup->basis = LINEUP_START;
        return 0;
    }
    /* One rank's rhythm gives its host's skew, which serves the others there. */
    if (!known_skew && !shares_clock && match_rhythm(own, other, pair)) {
        int64_t *skew = map_ensure(&reference->skews, host_key(process));

        if (!skew)
            return -1;
        *skew = (int64_t)(pair[1]->start - pair[0]->start);
        lineup->basis = LINEUP_RHYTHM;
    } else if (match_clock(own, other, known_skew ? *known_skew : 0, pair)) {
        lineup->basis = known_skew ? LINEUP_RHYTHM : LINEUP_CLOCK;
    }
    if (lineup->basis && pair[0] && pair[1])
        lineup->shift = (int64_t)pair[1]->step - pair[0]->step;
    return 0;
}
