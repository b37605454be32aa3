/* Gates, and the files of --suppress. */
#include "base/error.h"
#include "sample_capture.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define ALL_GATES (1U << GATE_LEAK | 1U << GATE_OOM | 1U << GATE_LOSS)

static void run_job(struct sample *sample, int steps, bool leaks)
{
    sample_process(sample, 10, -1, "job");
    uint32_t module = sample_module(sample, "/opt/lib/libops.so");
    uint32_t frames[] = {
        sample_frame(sample, module, 1, "ops::Cache<int>::grow(int)", "/src/ops/cache.cpp", 12),
        sample_python_frame(sample, "Trainer.step", "/home/a b/src/train.py", 88), 0};
    uint32_t stack = sample_python_stack(sample, PYTHON_WHOLE, frames);

    for (uint64_t step = 1; step <= (uint64_t)steps; step++) {
        sample_range_start(sample, STEP_MESSAGE);
        sample_alloc(sample, 0, step * MIB, MIB, stack);
        if (!leaks)
            sample_free(sample, step * MIB);
        sample_range_end(sample);
    }
}

/* The results of leak, oom, loss and a limit on the peak, by their first letters. */
static void assert_gates(struct sample *sample, struct peak_limit limit, const char *expected)
{
    struct summary_options options = {
        .diagnosis = {.fail_on = ALL_GATES, .peak_limits = {&limit, 1}}};
    const struct summary *summary = sample_summary_with(sample, options);
    char letters[8] = "";

    array_for_each (gate, &summary->gates)
        letters[strlen(letters)] = *gate_result_name(gate->result);
    assert_string_equal(letters, expected);
}

static void a_healthy_job_passes_up_to_its_peak(void **state)
{
    run_job(*state, 10, false);
    sample_end(*state);
    assert_gates(*state, (struct peak_limit){.bytes = MIB}, "pppp");
    assert_gates(*state, (struct peak_limit){true, LAYER_HAL, MIB - 1}, "pppt");
    assert_gates(*state, (struct peak_limit){true, LAYER_PTA, MIB}, "pppu");
    assert_string_equal(sample_summary(*state, NULL)->scope,
                        "No device growth in 10 steps; host heap not traced");
}

static void a_cut_off_capture_can_trip_a_gate_and_cannot_pass_one(void **state)
{
    run_job(*state, 10, true);
    assert_gates(*state, (struct peak_limit){.bytes = MIB}, "tutt");
    assert_gates(*state, (struct peak_limit){.bytes = 100 * MIB}, "tutu");
}

static void lost_events_leave_the_other_gates_unjudged(void **state)
{
    run_job(*state, 10, false);
    sample_push(*state, (struct record){RECORD_LOSS, .loss = {3}});
    sample_end(*state);
    assert_gates(*state, (struct peak_limit){.bytes = 1}, "uutu");
}

static void too_few_steps_leave_the_leak_gate_unjudged(void **state)
{
    run_job(*state, 3, false);
    sample_push(*state, (struct record){RECORD_OOM, .oom = {LAYER_HAL, 0, MIB}});
    sample_end(*state);
    assert_gates(*state, (struct peak_limit){.bytes = MIB}, "utpp");
}

static void an_empty_capture_passes_nothing(void **state)
{
    sample_end(*state);
    assert_gates(*state, (struct peak_limit){.bytes = MIB}, "uuuu");
}

static int read_rules(suppression_list *rules, const char *text, size_t size)
{
    int fd = memfd_create("rules", 0);
    char path[32];

    assert_int_equal(write(fd, text, size), size);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    int result = suppressions_read(rules, path);
    close(fd);
    return result;
}

static void assert_suppresses(struct sample *sample, const char *text, bool expected)
{
    struct summary_options options = {.diagnosis.fail_on = 1U << GATE_LEAK};

    assert_int_equal(read_rules(&options.diagnosis.suppressions, text, strlen(text)), 0);
    assert_int_equal(options.diagnosis.suppressions.count, 1);
    const struct summary *summary = sample_summary_with(sample, options);
    if (summary->findings.items[0].suppressed != expected)
        fail_msg("%s %s", text, expected ? "did not match" : "matched");
    assert_int_equal(summary->gates.items[0].result, expected ? GATE_PASSED : GATE_TRIPPED);
    assert_int_equal(summary->unused_rules.count, !expected);
    assert_int_equal(summary->sites.items[0].judgement.verdict, VERDICT_LEAK);
    (expected ? assert_contains : assert_lacks)(summary->scope, "1 leaking site suppressed");
    diagnosis_options_free(&options.diagnosis);
}

static void rules_name_lines_files_functions_and_libraries(void **state)
{
    static const char *const matching[] = {
        "train.py:88",
        "src/train.py:88",
        "./src/train.py:88",
        "/home/a b/src/train.py:88",
        "train.py",
        "tr*.py",
        "*/src/*",
        "Trainer.step",
        "step",
        "Trainer.*",
        "cache.cpp:12",
        "ops::Cache::grow",
        "grow",
        "ops::*",
        "ops::Cache<int>::grow(int)",
        "libops.so",
        "train.py:88 in Trainer.step",
        "ops::Cache::grow cache.cpp:12",
    };
    static const char *const differing[] = {
        "train.py:8", "train.py:12", "rain.py:88", "other/train.py",
        "tep",        "Train.py",    "step:88",    "0123456789abcdef",
    };

    run_job(*state, 10, true);
    sample_end(*state);
    for (size_t i = 0; i < COUNT_OF(matching); i++)
        assert_suppresses(*state, matching[i], true);
    for (size_t i = 0; i < COUNT_OF(differing); i++)
        assert_suppresses(*state, differing[i], false);
}

static void a_file_is_read_as_editors_save_it(void **state)
{
    char text[256];

    run_job(*state, 10, true);
    sample_end(*state);
    uint64_t id = sample_summary(*state, NULL)->sites.items[0].id;
    snprintf(text, sizeof(text), "\xef\xbb\xbf%016" PRIX64 "\r\n", id);
    assert_suppresses(*state, text, true);
    snprintf(text, sizeof(text), "# accepted\r\n\r\n \t\r\n\t0x%016" PRIx64 "  # why # so\r\n#",
             id);
    assert_suppresses(*state, text, true);
    assert_suppresses(*state, "\xef\xbb\xbf# accepted\rtrain.py:88 \r", true);
}

static void a_bad_file_is_refused_with_its_row(void **state)
{
    static const char *const bad_rules[] = {"train.py:",        ":88",       "train.py:0",
                                            "train.py:8x",      "leak:step", "0123456789abcde",
                                            "0123456789abcdef0"};
    suppression_list rules = {0};
    char text[64];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad_rules); i++) {
        snprintf(text, sizeof(text), "step\r\n\r\n%s\r\n", bad_rules[i]);
        assert_int_equal(read_rules(&rules, text, strlen(text)), -1);
        assert_contains(error_message(), "in row 3");
    }
    assert_int_equal(read_rules(&rules, "\xff\xfes\0t\0", 6), -1);
    assert_contains(error_message(), "UTF-8");
    assert_int_equal(suppressions_read(&rules, "/"), -1);
    assert_contains(error_message(), "Is a directory");
    suppressions_free(&rules);
}

static void steps_that_match_nothing_pass_nothing(void **state)
{
    struct peak_limit limit = {.bytes = MIB};
    struct summary_options options = {
        .diagnosis = {.fail_on = ALL_GATES, .peak_limits = {&limit, 1}}};

    run_job(*state, 10, false);
    sample_end(*state);
    assert_int_equal(step_choice_add(&options.filter.steps, "50-60"), 0);
    const struct summary *summary = sample_summary_with(*state, options);
    assert_int_equal(summary->gates.count, 4);
    array_for_each (gate, &summary->gates)
        assert_int_equal(gate->result, GATE_UNJUDGED);
    filter_free(&options.filter);
}

static void frees_of_older_blocks_pass_nothing(void **state)
{
    sample_process(*state, 10, -1, "job");
    sample_free(*state, MIB);
    sample_end(*state);
    assert_gates(*state, (struct peak_limit){.bytes = MIB}, "uuuu");
}

static void growth_in_the_last_three_steps_does_not_pass(void **state)
{
    run_job(*state, 17, false);
    for (uint64_t step = 18; step <= 20; step++) {
        sample_range_start(*state, STEP_MESSAGE);
        sample_alloc(*state, 0, step * MIB, MIB, 0);
        sample_range_end(*state);
    }
    sample_end(*state);
    assert_gates(*state, (struct peak_limit){.bytes = 3 * MIB}, "uppp");
    assert_contains(sample_summary(*state, NULL)->scope,
                    "Growth was judged over 20 steps; 1 site with 3.0 MiB could not be judged");
}

static void a_rank_that_grew_and_ended_early_does_not_pass(void **state)
{
    run_job(*state, 20, false);
    run_job(*state, 4, true);
    sample_end(*state);
    assert_gates(*state, (struct peak_limit){.bytes = 4 * MIB}, "uppp");
}

static void a_growing_pool_that_the_filter_hides_does_not_pass(void **state)
{
    struct summary_options options = {.filter.layers = 1U << LAYER_HAL,
                                      .diagnosis.fail_on = 1U << GATE_LEAK};

    sample_process(*state, 10, -1, "job");
    for (uint64_t step = 1; step <= 20; step++) {
        sample_range_start(*state, STEP_MESSAGE);
        sample_alloc(*state, 0, step * MIB, MIB, 0);
        sample_push(*state,
                    (struct record){RECORD_ALLOC, .memory = {LAYER_PTA, 0, step * MIB, MIB}});
    }
    sample_end(*state);
    const struct gate *gate = sample_summary_with(*state, options)->gates.items;
    assert_int_equal(gate->result, GATE_UNJUDGED);
    assert_contains(gate->why, "its pool grows");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(a_healthy_job_passes_up_to_its_peak),
        sample_test(a_cut_off_capture_can_trip_a_gate_and_cannot_pass_one),
        sample_test(lost_events_leave_the_other_gates_unjudged),
        sample_test(too_few_steps_leave_the_leak_gate_unjudged),
        sample_test(an_empty_capture_passes_nothing),
        sample_test(rules_name_lines_files_functions_and_libraries),
        sample_test(a_file_is_read_as_editors_save_it),
        sample_test(a_bad_file_is_refused_with_its_row),
        sample_test(steps_that_match_nothing_pass_nothing),
        sample_test(frees_of_older_blocks_pass_nothing),
        sample_test(growth_in_the_last_three_steps_does_not_pass),
        sample_test(a_rank_that_grew_and_ended_early_does_not_pass),
        sample_test(a_growing_pool_that_the_filter_hides_does_not_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
