/* The page's data stays exact and bounded. tests/e2e/test_page.py reads it in a browser. */
#include "made_job.h"
#include "page/page.h"

#define SITES 50

/* Each site holds a few blocks for a while, in steps. */
static const struct summary *run_job(struct sample *sample, uint64_t blocks)
{
    uint32_t stacks[SITES];
    uint64_t seed = 1;

    sample_process(sample, 100, 0, "job");
    for (uint32_t i = 0; i < SITES; i++)
        stacks[i] = made_line(sample, i + 1);
    for (uint64_t i = 1; i <= blocks; i++) {
        if (i % 100 == 1)
            made_step_start(sample);
        sample_alloc(sample, 0, i * GIB, 1 + sample_random(&seed) % MIB, stacks[i % SITES]);
        if (i > 20)
            sample_free(sample, (i - 20) * GIB);
    }
    sample_end(sample);
    return sample_summary(sample, NULL);
}

static void a_tick_compares_with_each_instant_as_its_time_does(void **state)
{
    struct grid grid = {run_job(*state, 500)}, finer = {grid.summary};
    uint64_t seed = 1;

    while (grid_can_thin(&grid)) {
        assert_int_equal(grid_thin(&grid), 0);
        for (int i = 0; i < 200; i++) {
            uint64_t time = sample_random(&seed) % page_end(grid.summary);

            time -= i % 2 ? time % SAMPLE_TICK_NS : 0;
            assert_int_equal(grid_tick(&grid, grid_tick(&finer, time)), grid_tick(&grid, time));
            array_for_each (instant, &grid.instants)
                assert_int_equal(COMPARE(grid_tick(&grid, time), *instant),
                                 COMPARE(time, *instant));
        }
        assert_int_equal(grid_thin(&finer), 0);
    }
    assert_int_equal(grid_tick(&grid, grid.summary->duration_ns - 1), 1);
    assert_int_equal(grid_tick(&grid, grid.summary->duration_ns), grid.summary->duration_ns);
    grid_free(&grid);
    grid_free(&finer);
}

static size_t size_of_page(const struct summary *summary, const struct page_limits *limits)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    assert_int_equal(page_write(out, summary, limits, NULL), 0);
    fclose(out);
    free(text);
    return size;
}

static void the_limits_bound_the_page(void **state)
{
    static const struct page_limits least = {1, 1, 1, 1, 1, 1}, some = {10, 100, 10, 100, 1, 1};
    const struct summary *summary = run_job(*state, 5000);
    size_t smallest = size_of_page(summary, &least);

    assert_in_range(size_of_page(summary, &some), smallest + 1, smallest + 5000);
    assert_true(size_of_page(summary, &page_default_limits) > smallest + 50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(a_tick_compares_with_each_instant_as_its_time_does),
        sample_test(the_limits_bound_the_page),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
