/* OOMs, scans, and the range of --from and --to. */
#include "base/error.h"
#include "ledger/time_range.h"
#include "sample_memory.h"

static struct filter range(const char *from, const char *to)
{
    struct filter filter = {0};

    assert_int_equal(from ? instant_parse(&filter.from, from) : 0, 0);
    assert_int_equal(to ? instant_parse(&filter.to, to) : 0, 0);
    return filter;
}

static const struct book *book_in(struct sample *sample, enum layer layer, const char *from,
                                  const char *to)
{
    struct filter filter = range(from, to);

    sample_summary(sample, &filter);
    return sample_book(sample, layer, layer == LAYER_HEAP ? DEVICE_HOST : 0);
}

static void mark(struct sample *sample, const char *name)
{
    sample_push(sample, (struct record){RECORD_MARK, .mark = {name}});
}

static void heap_call(struct sample *sample, enum record_kind kind, uint64_t address, uint64_t size)
{
    sample_call(sample, kind, (struct memory_record){LAYER_HEAP, DEVICE_HOST, address, size});
}

static void unreachable(struct sample *sample, uint64_t address, bool indirectly)
{
    sample_push(sample, (struct record){RECORD_UNREACHABLE,
                                        .unreachable = {address, .indirectly = indirectly}});
}

static void ooms_are_bounded_and_counted(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_alloc(sample, 0, 0x100, 40, 0);
    for (uint64_t i = 1; i <= 250; i++) {
        sample_push(sample, (struct record){RECORD_DEVICE_MEMORY, .device_memory = {0, 1000, i}});
        sample_push(sample, (struct record){RECORD_OOM, .oom = {LAYER_PTA, 0, i}});
    }
    sample_push(sample, (struct record){RECORD_OOM_KILL});

    const struct process *process = sample_summary(sample, NULL)->processes.items[0];
    assert_int_equal(process->oom_count, 250);
    assert_int_equal(process->ooms.count, MAX_KEPT_OOMS);
    assert_int_equal(process->ooms.items[0].request.size, 1);
    assert_int_equal(array_last(&process->ooms)->number, 250);
    assert_non_null(summary_listed(sample->summary, process->ooms.items[0].site));
    assert_int_equal(process_device_memory(process, 0)->free, 250);
    assert_int_equal(process_device_memory(process, 0)->traced_bytes, 40);
    assert_true(process->oom_killed);
}

static void a_scan_speaks_of_the_blocks_that_lasted_until_it(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    for (uint64_t i = 0; i < 4; i++)
        heap_call(sample, RECORD_ALLOC, 1 + i, 1U << i);
    assert_false(site_was_scanned(book_in(sample, LAYER_HEAP, NULL, NULL)->sites.items[0]));
    mark(sample, "end");
    heap_call(sample, RECORD_FREE, 3, 0);
    heap_call(sample, RECORD_ALLOC, 3, 100);
    sample_push(sample, (struct record){RECORD_SCAN});
    unreachable(sample, 1, false);
    unreachable(sample, 2, true);
    unreachable(sample, 3, false);

    const struct site *site = book_in(sample, LAYER_HEAP, NULL, NULL)->sites.items[0];
    assert_true(site_was_scanned(site));
    assert_int_equal(site->unreachable_bytes, 103);
    assert_int_equal(site->indirect_blocks, 1);
    site = book_in(sample, LAYER_HEAP, NULL, "mark:end")->sites.items[0];
    assert_int_equal(site->live_bytes, 15);
    assert_int_equal(site->unreachable_bytes, 3);

    sample_push(sample, (struct record){RECORD_SCAN});
    unreachable(sample, 4, false);
    site = book_in(sample, LAYER_HEAP, NULL, NULL)->sites.items[0];
    assert_int_equal(site->unreachable_blocks, 1);
    assert_int_equal(site->indirect_blocks, 0);
}

/* Step n starts at n seconds, allocates 10^n bytes, and frees those of step n - 2. */
static void push_steps(struct sample *sample)
{
    sample_process(sample, 41, 0, "job");
    for (uint64_t step = 1, size = 10; step <= 5; step++, size *= 10) {
        sample->time = step * NS_PER_SECOND;
        sample_range_start(sample, "step start");
        sample_alloc(sample, 0, step, size, 0);
        if (step > 2)
            sample_free(sample, step - 2);
        mark(sample, "a:b");
        sample_range_end(sample);
    }
}

static void a_range_has_its_blocks_as_they_stood_at_its_end(void **state)
{
    push_steps(*state);
    const struct book *book = book_in(*state, LAYER_HAL, "1.5s", "4.5s");

    assert_int_equal(book->allocations, 3);
    assert_int_equal(book->frees, 1);
    assert_int_equal(book->live_bytes, 11000);
    assert_int_equal(book->peak_bytes, 11100);
    assert_int_equal(book->steps.rows.count, 3);
    assert_int_equal(book->steps.rows.items[0].step, 2);
    assert_int_equal(book_in(*state, LAYER_HAL, "mark:step start:2", "mark:a:b:3")->live_bytes,
                     1100);
    assert_int_equal(book_in(*state, LAYER_HAL, "mark:a:b", NULL)->allocations, 4);
    assert_int_equal(book_in(*state, LAYER_HAL, NULL, "1h")->allocations, 5);
}

static void marks_are_counted_in_each_process(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, 0, "job");
    sample_process(sample, 42, 1, "job");
    for (uint64_t i = 1; i <= 3; i++) {
        sample->process = 2;
        mark(sample, "m");
        sample->process = 1;
        mark(sample, "m");
        sample_alloc(sample, 0, i, 1, 0);
    }
    assert_int_equal(book_in(sample, LAYER_HAL, "mark:m:3", NULL)->allocations, 1);
}

static void a_free_that_fails_after_the_range_is_taken_back(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, 0, "job");
    sample_alloc(sample, 0, 1, 10, 0);
    sample_free(sample, 1);
    mark(sample, "end");
    sample_free_failed(sample, 1);
    assert_int_equal(book_in(sample, LAYER_HAL, NULL, "mark:end")->live_bytes, 10);
}

static void assert_refused(struct sample *sample, const char *from, const char *to, const char *why)
{
    assert_null(
        summary_build("sample.mslk", sample->fd, &(struct summary_options){range(from, to)}, NULL));
    assert_contains(error_message(), why);
}

static void a_range_that_is_not_there_is_refused(void **state)
{
    static const char *const malformed[] = {"", "soon", "-1s", "mark:", "mark::2", "mark:a:0"};
    struct instant instant;

    push_steps(*state);
    sample_summary(*state, NULL);
    assert_refused(*state, "mark:step", NULL, "some that are there: \"step start\", \"a:b\"");
    assert_refused(*state, NULL, "mark:a:b:6", "more than 5 times");
    assert_refused(*state, "6s", NULL, "after the capture's end, at 5.0 s");
    assert_refused(*state, "3s", "mark:a:b", "swap them");
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_int_equal(instant_parse(&instant, malformed[i]), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(ooms_are_bounded_and_counted),
        sample_test(a_scan_speaks_of_the_blocks_that_lasted_until_it),
        sample_test(a_range_has_its_blocks_as_they_stood_at_its_end),
        sample_test(marks_are_counted_in_each_process),
        sample_test(a_free_that_fails_after_the_range_is_taken_back),
        sample_test(a_range_that_is_not_there_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
