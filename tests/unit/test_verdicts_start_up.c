/* A program's start is no leak, and a moment's growth has no rate by the hour. */
#include "made_job.h"

static uint32_t native_stack(struct sample *sample, const char *function)
{
    uint32_t module = sample_module(sample, "/lib/libc.so");

    return sample_stack(sample, false,
                        (uint32_t[]){sample_frame(sample, module, 1, function, "a.c", 1), 0});
}

static uint32_t python_stack(struct sample *sample, const char *function, const char *file)
{
    return sample_python_stack(sample, PYTHON_WHOLE,
                               (uint32_t[]){sample_python_frame(sample, function, file, 1), 0});
}

/* A process that keeps a block in each of 30 turns. Gives the judgement of that site. */
static const struct judgement *keep_blocks(struct sample *sample, enum layer layer, uint32_t stack,
                                           uint64_t turn_ns, bool has_marks)
{
    int32_t device = layer_is_host_only(layer) ? DEVICE_HOST : 0;

    sample_process(sample, 10 + sample->process_count, -1, "job");
    for (uint64_t turn = 1; turn <= 30; turn++) {
        sample->time += turn_ns;
        if (has_marks)
            sample_range_start(sample, STEP_MESSAGE);
        sample_push(sample, (struct record){RECORD_ALLOC,
                                            .memory = {layer, device, turn * MIB, KIB, stack}});
    }
    sample_push(sample, (struct record){RECORD_PROCESS_END});
    const struct summary *summary = sample_summary(sample, NULL);
    array_for_each (listed, &summary->sites)
        if (listed->site->book->process->id == sample->process)
            return &listed->judgement;
    fail();
    return NULL;
}

static void an_instants_loop_on_the_heap_is_not_judged(void **state)
{
    uint32_t stack = native_stack(*state, "read_config");
    const struct judgement *brief = keep_blocks(*state, LAYER_HEAP, stack, 0, false);

    assert_int_equal(brief->verdict, VERDICT_UNKNOWN);
    assert_false(brief->may_leak);
    assert_int_equal(((struct sample *)*state)->summary->step_source, STEPS_NONE);
    assert_int_equal(keep_blocks(*state, LAYER_HEAP, stack, NS_PER_SECOND, false)->verdict,
                     VERDICT_LEAK);
    assert_int_equal(((struct sample *)*state)->summary->step_count, 30);
    assert_int_equal(keep_blocks(*state, LAYER_HEAP, stack, 0, true)->verdict, VERDICT_LEAK);
    assert_int_equal(keep_blocks(*state, LAYER_HAL, stack, 0, false)->verdict, VERDICT_LEAK);
}

static void imports_and_locales_are_start_up_unless_they_go_on(void **state)
{
    uint32_t stacks[] = {native_stack(*state, "setlocale"),
                         python_stack(*state, "_find_and_load", "<frozen importlib._bootstrap>")};

    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        assert_int_equal(keep_blocks(*state, LAYER_HEAP, stacks[i], NS_PER_SECOND, false)->verdict,
                         VERDICT_STARTUP);
        assert_int_equal(keep_blocks(*state, LAYER_HEAP, stacks[i], NS_PER_SECOND, true)->verdict,
                         VERDICT_LEAK);
        assert_int_equal(
            keep_blocks(*state, LAYER_HEAP, stacks[i], 60 * NS_PER_SECOND, false)->verdict,
            VERDICT_LEAK);
    }
}

static void rss_that_grows_by_imports_is_no_finding(void **state)
{
    struct sample *sample = *state;
    uint32_t stacks[] = {python_stack(sample, "_find_and_load", "<frozen importlib._bootstrap>"),
                         python_stack(sample, "main", "job.py")};

    for (uint32_t i = 0; i < COUNT_OF(stacks); i++) {
        sample_process(sample, 10 + i, -1, "job");
        sample_push(sample, (struct record){RECORD_ALLOC, .memory = {LAYER_HEAP, DEVICE_HOST, GIB,
                                                                     50 * MIB, stacks[i]}});
        for (uint64_t second = 1; second <= 20; second++) {
            sample->time += NS_PER_SECOND;
            sample_push(sample, (struct record){RECORD_PROCESS_SAMPLE,
                                                .process_sample = {.rss = second * 10 * MIB}});
        }
    }
    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->findings.count, 1);
    assert_contains(summary->findings.items[0].text, "process 11 keeps growing");
}

static void building_a_model_is_a_leak_only_in_real_steps(void **state)
{
    uint32_t stack = python_stack(*state, "Linear.__init__", "/p/torch/nn/modules/linear.py");
    const struct judgement *built = keep_blocks(*state, LAYER_TORCH_CPU, stack, NS_PER_MS, false);

    assert_int_equal(built->verdict, VERDICT_UNKNOWN);
    assert_true(built->may_leak);
    assert_int_equal(keep_blocks(*state, LAYER_TORCH_CPU, stack, NS_PER_MS, true)->verdict,
                     VERDICT_LEAK);
}

static void a_rate_by_the_hour_takes_time_to_measure(void **state)
{
    static const struct {
        uint64_t turn_ns;
        bool is_known, is_printed;
    } cases[] = {
        {NS_PER_MS, false, false}, {100 * NS_PER_MS, true, false}, {NS_PER_SECOND, true, true}};
    struct sample *sample = *state;

    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        const struct judgement *judgement =
            keep_blocks(sample, LAYER_HAL, made_line(sample, i + 1), cases[i].turn_ns, true);

        assert_int_equal(judgement->has_bytes_per_hour, cases[i].is_known);
        assert_int_equal(sample->summary->findings.count, i + 1);
        array_for_each (finding, &sample->summary->findings)
            if (finding->process->id == sample->process)
                assert_int_equal(!!strstr(finding->evidence.items[0], "an hour"),
                                 cases[i].is_printed);
    }
}

/* A new thread for each block, so that no steps are inferred. */
static void seconds_without_steps_give_a_rate_by_the_second(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "job");
    for (uint64_t turn = 1; turn <= 2000; turn++, sample->tid++) {
        sample->time = turn * NS_PER_MS;
        sample_alloc(sample, 0, turn * MIB, 2 * KIB, 0);
    }
    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->findings.count, 1);
    assert_contains(summary->findings.items[0].text, "2.0 MiB each second");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(an_instants_loop_on_the_heap_is_not_judged),
        sample_test(imports_and_locales_are_start_up_unless_they_go_on),
        sample_test(rss_that_grows_by_imports_is_no_finding),
        sample_test(building_a_model_is_a_leak_only_in_real_steps),
        sample_test(a_rate_by_the_hour_takes_time_to_measure),
        sample_test(seconds_without_steps_give_a_rate_by_the_second),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
