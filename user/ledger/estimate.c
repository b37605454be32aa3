#include "base/units.h"
#include "capture/facts.h"
#include "ledger/book.h"

#include <math.h>

uint64_t sample_bytes_in(const struct fact_record *fact)
{
    uint64_t bytes;

    return strcmp(fact->key, FACT_SAMPLE_STACKS) || parse_integer(fact->value, UINT32_MAX, &bytes)
               ? 0
               : bytes;
}

static uint64_t others_of(const struct block *block)
{
    return (UINT64_C(1) << block->stack_odds) - 1;
}

void estimate_count_allocation(const struct block *block)
{
    struct site_figures *extra = &block->site->extra.figures;

    extra->allocations += others_of(block);
    extra->allocated_bytes += others_of(block) * block->size;
}

void estimate_count_live(const struct block *block, uint64_t sign)
{
    struct site_extra *extra = &block->site->extra;
    struct book *book = block->site->book;
    uint64_t others = others_of(block), bytes = others * block->size;
    /* Horvitz and Thompson's term for independent draws. */
    unsigned __int128 variance = (unsigned __int128)bytes * (bytes + block->size);

    extra->figures.live_blocks += sign * others;
    extra->figures.live_bytes += sign * bytes;
    extra->variance += sign == 1 ? variance : -variance;
    book->drawn_blocks += sign;
    book->drawn_bytes += sign * block->size;
}

void estimate_count_teardown(const struct block *block)
{
    struct site_figures *extra = &block->site->extra.figures;

    extra->teardown_blocks += others_of(block);
    extra->teardown_bytes += others_of(block) * block->size;
}

bool site_has_drawn_blocks(const struct site *site)
{
    return site->extra.figures.allocations;
}

bool site_is_estimated(const struct site *site)
{
    return site_has_drawn_blocks(site) ||
           (site->book->unsampled && !site->unsampled && !site_holds_segments(site));
}

struct site_figures site_counts(const struct site *site)
{
    return (struct site_figures){site->allocations,   site->allocated_bytes, site->live_blocks,
                                 site->live_bytes,    site->bytes_at_peak,   site->teardown_blocks,
                                 site->teardown_bytes};
}

struct site_figures site_estimate(const struct site *site)
{
    const struct site_figures *extra = &site->extra.figures;

    if (site->unsampled)
        return (struct site_figures){0};
    return (struct site_figures){
        site->allocations + extra->allocations,
        site->allocated_bytes + extra->allocated_bytes,
        site->live_blocks + extra->live_blocks,
        site->live_bytes + extra->live_bytes,
        site->bytes_at_peak + extra->bytes_at_peak,
        site->teardown_blocks + extra->teardown_blocks,
        site->teardown_bytes + extra->teardown_bytes,
    };
}

uint64_t site_estimate_error(const struct site *site)
{
    return (uint64_t)fmin(round(sqrt((double)site->extra.variance)), 0x1p63);
}
