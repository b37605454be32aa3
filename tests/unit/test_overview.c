/* What the overview leaves out, and how it words a part of a capture. */
#include "capture/facts.h"
#include "made_job.h"
#include "output/terminal.h"

static const char *overview(struct sample *sample, const struct filter *filter)
{
    static char text[1 << 14];
    FILE *out = fmemopen(text, sizeof(text), "w");

    assert_int_equal(
        terminal_report(out, sample_summary(sample, filter), &(struct terminal_options){0}), 0);
    fclose(out);
    return text;
}

/* Weights, and in each second's step a batch that replaces the last. The teardown frees both. */
static void train(struct sample *sample)
{
    uint32_t weights = made_line(sample, 1), batch = made_line(sample, 2);

    sample_process(sample, 10, -1, "job");
    sample_alloc(sample, 0, GIB, GIB, weights);
    for (uint64_t step = 1; step <= 20; step++) {
        sample->time = step * NS_PER_SECOND;
        sample_range_start(sample, STEP_MESSAGE);
        if (step > 1)
            sample_free(sample, MIB);
        sample_alloc(sample, 0, MIB, KIB, batch);
        sample_range_end(sample);
    }
    sample_free(sample, MIB);
    sample_free(sample, GIB);
    sample_end(sample);
}

static void a_healthy_job_shows_its_weights_and_no_table_of_steps(void **state)
{
    train(*state);
    const char *text = overview(*state, NULL);
    assert_contains(text, "1. 1.0 GiB at the peak");
    assert_lacks(text, "NEVER FREED");
}

static void the_headline_names_the_range_of_time(void **state)
{
    train(*state);
    assert_contains(overview(*state, &(struct filter){.to = {"5s", 5 * NS_PER_SECOND}}),
                    "Recorded 20.0 s, shown from the start to 5.0 s: ");
    assert_contains(overview(*state, &(struct filter){.from = {"5s", 5 * NS_PER_SECOND}}),
                    "Recorded 20.0 s, shown from 5.0 s to the end: ");
    assert_contains(overview(*state, &(struct filter){.to = {"0s", 0}}), "matches the filters");
}

static void a_file_without_steps_or_times_has_no_windows_or_late_release(void **state)
{
    struct sample *sample = *state;
    uint32_t gradients = made_line(sample, 1);

    sample_push(sample, (struct record){RECORD_FACT, .fact = {FACT_NO_TIMES, "yes"}});
    sample_process(sample, 10, -1, "job");
    for (int step = 0; step < 4; step++) {
        for (uint64_t i = 1; i <= 100; i++, sample->tid++)
            sample_alloc(sample, 0, i * MIB, MIB, gradients);
        for (uint64_t i = 1; i <= 100; i++)
            sample_free(sample, i * MIB);
        sample->time += 100 * SAMPLE_TICK_NS;
    }
    sample_alloc(sample, 0, MIB, MIB, 0);
    const char *text = overview(sample, NULL);
    assert_contains(text, "No findings");
    assert_lacks(text, "window");
}

static void an_idle_workspace_of_atb_is_no_cache(void **state)
{
    sample_process(*state, 10, -1, "job");
    sample_alloc(*state, 0, GIB, GIB, 0);
    sample_push(*state, (struct record){RECORD_ALLOC, .memory = {LAYER_ATB, 0, GIB, MIB}});
    sample_push(*state, (struct record){RECORD_FREE, .memory = {LAYER_ATB, .address = GIB}});
    const char *text = overview(*state, NULL);
    assert_contains(text, " atb ");
    assert_lacks(text, "CACHED");
    assert_lacks(made_view(*state, "fragmentation", AS_TEXT, (struct holder_options){0}), " atb ");
}

static void a_line_that_may_leak_in_two_ranks_is_named_once(void **state)
{
    uint32_t stack = made_line(*state, 7);

    for (int32_t rank = 0; rank < 2; rank++) {
        sample_process(*state, 10 + (uint32_t)rank, rank, "job");
        for (uint64_t step = 1; step <= 4; step++) {
            made_step_start(*state);
            sample_alloc(*state, rank, step * MIB, MIB, stack);
        }
    }
    const char *first = strstr(overview(*state, NULL), "Cannot tell whether train.py:7");
    assert_non_null(first);
    assert_lacks(first + 1, "Cannot tell");
}

/* It catches its failures and goes on. Another site reached its limit long before. */
static void a_leak_that_filled_the_device_is_still_a_leak(void **state)
{
    struct made_pool pool = {*state, LAYER_PTA};
    uint32_t kept = made_line(*state, 7), limited = made_line(*state, 8);

    sample_process(*state, 10, -1, "job");
    for (uint64_t step = 1; step <= 40; step++) {
        made_step_start(*state);
        if (step > 25) {
            made_oom(*state, LAYER_PTA, MIB, kept);
            continue;
        }
        made_segment(&pool, step * GIB, 2 * MIB);
        made_tensor(&pool, step * GIB, MIB, kept);
        if (step <= 15)
            made_tensor(&pool, step * GIB + MIB, KIB, limited);
    }
    const char *text = overview(*state, NULL);
    assert_contains(text, "LEAK: train.py:7 in ");
    assert_contains(text, "keeps 1.0 MiB each step");
    assert_contains(text, "from step 1 to 25,");
    assert_contains(text, "It stopped only when memory ran out.");
    assert_lacks(text, "LEAK: train.py:8");
    assert_lacks(text, ")  cache");
}

static void a_segment_is_headed_by_the_caller_of_its_pool(void **state)
{
    uint32_t pool = sample_module(*state, "/p/libtorch_npu.so");
    uint32_t job = sample_module(*state, "/bin/job");
    uint32_t frames[] = {sample_frame(*state, pool, 1, NULL, NULL, 0),
                         sample_frame(*state, job, 2, "new_tensor", "job.c", 9), 0};

    sample_process(*state, 10, -1, "job");
    sample_alloc(*state, 0, GIB, GIB, sample_stack(*state, false, frames));
    assert_contains(overview(*state, NULL), "\n     new_tensor job.c:9\n");
}

static void a_short_stack_ends_at_main(void **state)
{
    uint32_t module = sample_module(*state, "/bin/job");
    uint32_t frames[] = {sample_frame(*state, module, 1, "keep", "job.c", 3),
                         sample_frame(*state, module, 2, "main", "job.c", 9),
                         sample_frame(*state, module, 3, "__libc_start_call_main", "start.h", 58),
                         0};

    sample_process(*state, 10, -1, "job");
    sample_alloc(*state, 0, GIB, GIB, sample_stack(*state, false, frames));
    assert_contains(overview(*state, NULL), "<- main job.c:9\n");
}

static void it_does_so_without_libcs_debug_file(void **state)
{
    uint32_t job = sample_module(*state, "/bin/job"),
             libc = sample_module(*state, "/lib/libc.so.6");
    uint32_t frames[] = {sample_frame(*state, job, 1, "compare", "job.c", 3),
                         sample_frame(*state, libc, 0x20, NULL, NULL, 0),
                         sample_frame(*state, job, 2, "main", "job.c", 9),
                         sample_frame(*state, libc, 0x30, NULL, NULL, 0),
                         sample_frame(*state, libc, 0x40, "__libc_start_main", NULL, 0),
                         0};

    sample_process(*state, 10, -1, "job");
    sample_alloc(*state, 0, GIB, GIB, sample_stack(*state, false, frames));
    assert_contains(overview(*state, NULL), "<- libc.so.6+0x20 <- main job.c:9\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(a_healthy_job_shows_its_weights_and_no_table_of_steps),
        sample_test(the_headline_names_the_range_of_time),
        sample_test(a_file_without_steps_or_times_has_no_windows_or_late_release),
        sample_test(an_idle_workspace_of_atb_is_no_cache),
        sample_test(a_line_that_may_leak_in_two_ranks_is_named_once),
        sample_test(a_leak_that_filled_the_device_is_still_a_leak),
        sample_test(a_segment_is_headed_by_the_caller_of_its_pool),
        sample_test(a_short_stack_ends_at_main),
        sample_test(it_does_so_without_libcs_debug_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
