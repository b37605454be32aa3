#include "reach/free_space.h"

#include "base/array.h"
#include "base/error.h"

#define WORD 8
#define SPAN_WORDS (FREE_SPACE_SPAN / WORD)
#define BITMAP_BYTES (SPAN_WORDS / 8)
/* Of one range. What is not known to be free is merely taken to be in use. */
#define MOST_ADDED (UINT64_C(1) << 30)

static void set_bits(uint64_t *bits, uint64_t first, uint64_t end, bool value)
{
    for (uint64_t count; first < end; first += count) {
        count = MIN(end - first, 64 - first % 64);
        uint64_t mask = UINT64_MAX >> (64 - count) << first % 64;
        bits[first / 64] = value ? bits[first / 64] | mask : bits[first / 64] & ~mask;
    }
}

/* `first` and `end` count words from address 0, and can reach beyond the span. */
static int set_span(struct free_space *space, uint64_t span, uint64_t first, uint64_t end,
                    bool is_free)
{
    uint64_t **bits = map_find(&space->spans, span), base = span * SPAN_WORDS;
    bool was_used = !bits, is_whole = first <= base && end >= base + SPAN_WORDS;

    if (is_free ? bits && !*bits : was_used)
        return 0;
    if (is_whole && !is_free) {
        free(*bits);
        map_remove(&space->spans, span);
        return 0;
    }
    if (was_used && !(bits = map_ensure(&space->spans, span)))
        return -1;
    if (is_whole) {
        free(*bits);
        *bits = NULL;
        return 0;
    }
    if (!*bits) {
        if (!(*bits = malloc(BITMAP_BYTES))) {
            map_remove(&space->spans, span);
            return fail_no_memory();
        }
        memset(*bits, was_used ? 0 : 0xff, BITMAP_BYTES);
    }
    set_bits(*bits, MAX(first, base) - base, MIN(end - base, SPAN_WORDS), is_free);
    return 0;
}

static int set_words(struct free_space *space, uint64_t first, uint64_t end, bool is_free)
{
    for (uint64_t span = first / SPAN_WORDS; first < end && span * SPAN_WORDS < end; span++)
        if (set_span(space, span, first, end, is_free))
            return -1;
    return 0;
}

int free_space_add(struct free_space *space, uint64_t start, uint64_t end)
{
    return set_words(space, howmany(start, WORD), MIN(end, start + MOST_ADDED) / WORD, true);
}

/* For a reservation of terabytes, which has more spans than the map. */
static int remove_known_spans(struct free_space *space, uint64_t first, uint64_t end)
{
    ARRAY(uint64_t) covered = {0};
    uint64_t **bits;
    int status = 0;

    map_for_each (bits, &space->spans)
        if (!status && map_key_of(bits) >= first / SPAN_WORDS &&
            map_key_of(bits) * SPAN_WORDS < end)
            status = array_push(&covered, map_key_of(bits));
    for (size_t i = 0; !status && i < covered.count; i++)
        status = set_span(space, covered.items[i], first, end, false);
    array_free(&covered);
    return status;
}

int free_space_remove(struct free_space *space, uint64_t start, uint64_t end)
{
    if (!space->spans.count || end <= start)
        return 0;
    return (end - start) / FREE_SPACE_SPAN > space->spans.capacity
               ? remove_known_spans(space, start / WORD, howmany(end, WORD))
               : set_words(space, start / WORD, howmany(end, WORD), false);
}

bool free_space_has(const struct free_space *space, uint64_t address)
{
    uint64_t *const *bits = map_find(&space->spans, address / FREE_SPACE_SPAN);
    uint64_t word = address % FREE_SPACE_SPAN / WORD;

    return bits && (!*bits || (*bits)[word / 64] >> word % 64 & 1);
}

void free_space_clear(struct free_space *space)
{
    uint64_t **bits;

    map_for_each (bits, &space->spans)
        free(*bits);
    map_clear(&space->spans);
}
