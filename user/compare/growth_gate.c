/* --max-growth. */
#include "base/units.h"
#include "compare/match.h"

#include <stdarg.h>
#include <stdio.h>

static struct place_text describe(const struct run_book *book)
{
    struct place_text name;
    char rank[24] = "", device[24] = "the host";

    if (book->rank >= 0)
        snprintf(rank, sizeof(rank), " of rank %d", book->rank);
    if (book->device != DEVICE_HOST)
        snprintf(device, sizeof(device), book->device < 0 ? "an unknown device" : "NPU %d",
                 book->device);
    snprintf(name.text, sizeof(name.text), "%s on %s%s", layer_name(book->layer), device, rank);
    return name;
}

/* Only the first reason for the worst result is kept. */
__attribute__((format(printf, 3, 4))) static void
worsen(struct comparison *comparison, enum gate_result result, const char *format, ...)
{
    va_list arguments;

    if (result <= comparison->gate)
        return;
    comparison->gate = result;
    va_start(arguments, format);
    vsnprintf(comparison->gate_why, sizeof(comparison->gate_why), format, arguments);
    va_end(arguments);
}

static void judge_pair(struct comparison *comparison, const struct book_pair *pair,
                       const struct growth_limit *limit)
{
    if (!pair->base || !pair->new) {
        if (!pair->is_extra)
            worsen(comparison, GATE_UNJUDGED,
                   "only the %s run has %s; choose the books to judge with --layer, --device or "
                   "--rank",
                   pair->base ? "base" : "new", describe(pair->base ?: pair->new).text);
        return;
    }
    if (pair->base->attached_late != pair->new->attached_late) {
        worsen(comparison, GATE_UNJUDGED,
               "only the %s run was attached late, so its peak lacks older blocks; record both in "
               "the same way",
               pair->base->attached_late ? "base" : "new");
        return;
    }
    uint64_t before = pair->base->peak_bytes, after = pair->new->peak_bytes;
    double allowed = limit->is_share ? limit->share * (double)before : (double)limit->bytes;
    if (after > before && (double)(after - before) > allowed)
        worsen(comparison, GATE_TRIPPED,
               "the peak of %s grew by %s, from %s to %s; the limit is %s",
               describe(pair->new).text, label_bytes(after - before).text, label_bytes(before).text,
               label_bytes(after).text, limit->text);
}

void comparison_judge(struct comparison *comparison, const struct growth_limit *limit)
{
    const struct run *partial = comparison->base.complete ? &comparison->new : &comparison->base;

    snprintf(comparison->gate_why, sizeof(comparison->gate_why), "no book's peak grew by over %s",
             limit->text);
    /* A lost event can make a peak too high or too low. */
    if (!partial->complete) {
        worsen(comparison, GATE_UNJUDGED, "%s is incomplete; record it again", partial->name);
        return;
    }
    if (!comparison->books.count)
        worsen(comparison, GATE_UNJUDGED, "neither run has an allocation");
    array_for_each (pair, &comparison->books)
        judge_pair(comparison, pair, limit);
}
