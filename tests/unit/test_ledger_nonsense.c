/* Records that no job would make, through the ledger and every row of the dump. */
#include "ledger/intervals.h"
#include "output/dump_rows.h"
#include "sample_memory.h"

#define RANGES 64

/* Few values, so that they meet, at both ends of the address space. */
static uint64_t odd_number(uint64_t *seed)
{
    uint64_t small = sample_random(seed) % 12;

    return sample_random(seed) % 8 ? small : UINT64_MAX - small;
}

static void push_nonsense(struct sample *sample, uint64_t *seed)
{
    static const enum record_kind kinds[] = {RECORD_ALLOC, RECORD_ALLOC,       RECORD_FREE,
                                             RECORD_FREE,  RECORD_FREE_FAILED, RECORD_REUSABLE};
    static const enum layer layers[] = {LAYER_HAL, LAYER_HAL, LAYER_PTA, LAYER_ATB, LAYER_HEAP};
    uint64_t choice = sample_random(seed) % 12;
    struct memory_record call = {layers[sample_random(seed) % COUNT_OF(layers)]};

    call.device = (int32_t)(sample_random(seed) % 4) - 2;
    call.address = odd_number(seed);
    call.size = odd_number(seed);
    call.form = sample_random(seed) % FORM_COUNT;
    call.awaits_stream = sample_random(seed) % 2;
    call.totals = (struct pool_totals){sample_random(seed) % 2, call.size, call.address};
    if (choice < COUNT_OF(kinds))
        sample_call(sample, kinds[choice], call);
    else if (choice < 10)
        sample_virtual(sample, call.device + 2 + sample_random(seed) % (VIRTUAL_CALL_COUNT - 3),
                       call.address, call.size, odd_number(seed));
    else if (choice == 10)
        sample_push(sample, (struct record){RECORD_ACCESS, .access.address = call.address});
    else
        sample_push(sample,
                    (struct record){RECORD_UNREACHABLE, .unreachable = {call.address, call.form}});
}

static int count_block(void *count, const struct block *block, uint64_t address, uint64_t time)
{
    (void)block, (void)address, (void)time;
    ++*(uint64_t *)count;
    return 0;
}

static int ignore_event(void *context, const struct event *event)
{
    (void)context, (void)event;
    return 0;
}

static int check_row(void *context, const struct vendor_row *row)
{
    (void)context;
    assert_non_null(row->type);
    assert_in_range(row->value_count, 1, MAX_ROW_VALUES);
    return 0;
}

static void the_books_still_count_the_blocks_that_are_left(void **state)
{
    struct sample *sample = *state;
    uint64_t seed = 7, left = 0, live = 0;

    for (uint32_t pid = 1; pid <= 40; pid++) {
        sample_process(sample, pid, -1, "job");
        for (int i = 0; i < 2000; i++)
            push_nonsense(sample, &seed);
    }
    const struct summary *summary = sample_summary(sample, NULL);
    struct observer observer = {ignore_event, .block_left = count_block, .context = &left};
    assert_int_equal(summary_replay(summary, &observer, NULL), 0);
    array_for_each (book, &summary->books)
        live += (*book)->live_blocks;
    assert_true(live > 0);
    assert_int_equal(live, left);
    assert_int_equal(dump_rows_replay(&(struct export_request){summary}, NULL, check_row, NULL), 0);
}

static void overlapping_intervals_agree_with_a_search_of_them_all(void **state)
{
    struct intervals intervals = {0};
    uint64_t sizes[RANGES] = {0}, seed = 5;

    (void)state;
    for (int i = 0; i < 20000; i++) {
        uint64_t start = sample_random(&seed) % RANGES, expected = RANGES, found = RANGES;
        uint64_t low = sample_random(&seed) % RANGES, high = low + 1 + sample_random(&seed) % 3;

        sizes[start] = sample_random(&seed) % 2 ? 1 + sample_random(&seed) % 9 : 0;
        if (sizes[start])
            assert_int_equal(intervals_add(&intervals, start, sizes[start]), 0);
        else
            intervals_remove(&intervals, start);
        for (start = 0; start < MIN(high, RANGES); start++)
            if (sizes[start] && start + sizes[start] > low)
                expected = start;
        assert_int_equal(intervals_last(&intervals, low, high, &found), expected < RANGES);
        assert_int_equal(found, expected);
    }
    intervals_clear(&intervals);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(the_books_still_count_the_blocks_that_are_left),
        cmocka_unit_test(overlapping_intervals_agree_with_a_search_of_them_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
