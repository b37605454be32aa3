/* Verdicts on captures whose every block is written out here. */
#include "capture/facts.h"
#include "judged_job.h"

#define HOUR (3600 * NS_PER_SECOND)

static const struct judgement *judgement_at(const struct summary *summary, uint32_t stack)
{
    array_for_each (listed, &summary->sites)
        if (listed->site->stack == stack)
            return &listed->judgement;
    fail_msg("no site has stack %u", stack);
    return NULL;
}

static void assert_verdict(const struct summary *summary, uint32_t stack, const char *name)
{
    assert_string_equal(verdict_name(judgement_at(summary, stack)->verdict), name);
}

static void assert_near(double value, double expected, double share)
{
    assert_in_range((uint64_t)value, (uint64_t)(expected * (1 - share)),
                    (uint64_t)(expected * (1 + share)));
}

static void rates_are_exact_at_any_length(void **state)
{
    static const int lengths[] = {5, 40, 65, 1000, 30000};
    struct sample *sample = *state;
    uint32_t stacks[COUNT_OF(lengths)];

    for (uint32_t i = 0; i < COUNT_OF(lengths); i++) {
        sample_process(sample, 10 + i, -1, "job");
        stacks[i] = stack_at(sample, i + 1);
        for (int step = 0; step < lengths[i]; step++) {
            next_step(sample);
            allocate(sample, 4 * KIB, stacks[i]);
            sample_range_end(sample);
        }
    }
    const struct summary *summary = sample_summary(sample, NULL);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_verdict(summary, stacks[i], "leak");
        assert_int_equal(judgement_at(summary, stacks[i])->bytes_per_step, 4 * KIB);
        assert_int_equal(judgement_at(summary, stacks[i])->bytes_per_hour, 3600 * 4 * KIB);
    }
}

static void four_steps_are_too_few(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "job");
    uint32_t kept = stack_at(sample, 1), brief = stack_at(sample, 2);
    for (int step = 0; step < 4; step++) {
        next_step(sample);
        allocate(sample, MIB, kept);
        sample_free(sample, allocate(sample, MIB, brief));
    }
    const struct summary *summary = sample_summary(sample, NULL);
    assert_verdict(summary, kept, "unknown");
    assert_string_equal(judgement_at(summary, kept)->reason, "too few steps");
    assert_verdict(summary, brief, "transient");
    assert_contains(summary->scope, "not judged: 4 steps");
}

static void a_small_leak_is_found_where_everything_shares_one_site(void **state)
{
    struct sample *sample = *state;
    uint64_t spike[200];

    sample_process(sample, 10, -1, "job");
    for (int weight = 0; weight < 300; weight++)
        allocate(sample, 100 * MIB, 0);
    for (int step = 1; step <= 60; step++) {
        next_step(sample);
        for (int state_block = 0; step <= 3 && state_block < 100; state_block++)
            allocate(sample, 10 * MIB, 0);
        for (size_t i = 0; step == 30 && i < COUNT_OF(spike); i++)
            spike[i] = allocate(sample, MIB, 0);
        for (size_t i = 0; step == 34 && i < COUNT_OF(spike); i++)
            sample_free(sample, spike[i]);
        sample_free(sample, allocate(sample, GIB, 0));
        allocate(sample, 4 * KIB, 0);
    }
    const struct summary *summary = sample_summary(sample, NULL);
    assert_string_equal(summary->findings.items[0].text,
                        "a hal site without a stack keeps 4.0 KiB each step");
}

static void chosen_steps_are_judged_by_themselves(void **state)
{
    struct sample *sample = *state;
    struct filter filter = {0};

    sample_process(sample, 10, -1, "job");
    uint32_t early = stack_at(sample, 1), once = stack_at(sample, 2);
    for (int step = 1; step <= 100; step++) {
        next_step(sample);
        if (step <= 40)
            allocate(sample, MIB, early);
        if (step == 11)
            allocate(sample, MIB, once);
    }
    assert_verdict(sample_summary(sample, NULL), early, "bounded");
    assert_int_equal(step_choice_add(&filter.steps, "11-30"), 0);
    const struct summary *summary = sample_summary(sample, &filter);
    assert_verdict(summary, early, "leak");
    assert_verdict(summary, once, "bounded");
    assert_evidence(summary->findings.items, "from step 11 to 30");
    filter_free(&filter);
}

static void a_range_of_time_ends_the_run_where_it_ends(void **state)
{
    struct sample *sample = *state;
    struct filter filter = {.to = {"20.5s", 20 * NS_PER_SECOND + 500 * NS_PER_MS}};

    sample_process(sample, 10, -1, "job");
    uint32_t early = stack_at(sample, 1), brief = stack_at(sample, 2);
    for (int step = 1; step <= 100; step++) {
        next_step(sample);
        uint64_t activation = allocate(sample, GIB, brief);
        if (step <= 40)
            allocate(sample, MIB, early);
        sample->time += 900 * NS_PER_MS;
        sample_free(sample, activation);
    }
    const struct summary *summary = sample_summary(sample, &filter);
    assert_verdict(summary, early, "leak");
    assert_verdict(summary, brief, "transient");
    assert_contains(summary->scope, "20 steps");
}

/* A second's work every ten seconds, on a new thread each time, so that no steps are inferred. */
static void serve(struct sample *sample, uint64_t until, uint64_t leak_period, uint32_t stack)
{
    uint32_t brief = stack_at(sample, 99);

    for (uint64_t next_leak = sample->time; sample->time < until; sample->tid++) {
        uint64_t request = allocate(sample, GIB, brief);

        if (sample->time >= next_leak) {
            allocate(sample, 4 * KIB, stack);
            next_leak += leak_period;
        }
        sample->time += NS_PER_SECOND;
        sample_free(sample, request);
        sample->time += 9 * NS_PER_SECOND;
    }
}

static void a_slow_leak_in_a_day_without_steps_has_its_bytes_per_hour(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "server");
    uint32_t slow = stack_at(sample, 1), cache = stack_at(sample, 2);
    allocate(sample, 3 * GIB, cache);
    serve(sample, 24 * HOUR, HOUR / 6, slow);
    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->step_count, 0);
    assert_verdict(summary, slow, "leak");
    assert_verdict(summary, cache, "startup");
    assert_false(judgement_at(summary, slow)->has_bytes_per_step);
    assert_near(judgement_at(summary, slow)->bytes_per_hour, 6 * 4 * KIB, 0.02);
    assert_int_equal(summary->findings.count, 1);
    assert_contains(summary->findings.items[0].text, "KiB each hour");
}

static void an_idle_end_does_not_pass_for_a_limit(void **state)
{
    struct sample *sample = *state;
    uint32_t stacks[2];

    for (uint32_t late = 0; late <= 1; late++) {
        sample->process = ++sample->process_count;
        sample_push(sample,
                    (struct record){RECORD_PROCESS,
                                    .new_process = {10 + late, .rank = -1, .attached_late = late}});
        stacks[late] = stack_at(sample, 1 + late);
        serve(sample, sample->time + HOUR, HOUR / 100, stacks[late]);
        sample->time += 2 * HOUR;
        sample_push(sample, (struct record){RECORD_PROCESS_END});
    }
    const struct summary *summary = sample_summary(sample, NULL);
    /* Seen from its start, the job might only have been loading. */
    assert_verdict(summary, stacks[0], "unknown");
    assert_true(judgement_at(summary, stacks[0])->may_leak);
    assert_verdict(summary, stacks[1], "leak");
}

static void loading_weights_is_no_leak_when_a_pool_hides_the_rest(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "server");
    uint32_t weights = stack_at(sample, 1);
    for (int i = 0; i < 300; i++, sample->time += 10 * NS_PER_MS)
        allocate(sample, 20 * MIB, weights);
    sample->time += 60 * NS_PER_SECOND;
    sample_end(sample);
    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->sites.count, 1);
    assert_int_equal(summary->findings.count, 0);
}

static void lost_frees_explain_a_little_growth_and_not_much(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "job");
    uint32_t balanced = stack_at(sample, 1), leaking = stack_at(sample, 2);
    for (int step = 0; step < 50; step++) {
        next_step(sample);
        allocate(sample, MIB, balanced);
        sample_push(sample, (struct record){RECORD_LOSS, .loss = {1, sample->time}});
        for (int i = 0; i < 10; i++)
            allocate(sample, KIB, leaking);
    }
    const struct summary *summary = sample_summary(sample, NULL);
    assert_verdict(summary, balanced, "unknown");
    assert_string_equal(judgement_at(summary, balanced)->reason, "lost events could explain it");
    assert_verdict(summary, leaking, "leak");
}

static void an_early_loss_does_not_excuse_later_growth(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "job");
    uint32_t leaking = stack_at(sample, 1);
    for (int step = 0; step < 50; step++) {
        next_step(sample);
        allocate(sample, MIB, leaking);
        if (step == 2)
            sample_push(sample, (struct record){RECORD_LOSS, .loss = {100000, sample->time}});
    }
    assert_verdict(sample_summary(sample, NULL), leaking, "leak");
}

static void grow_segments(struct sample *sample, uint32_t segments, uint32_t tensors)
{
    for (int step = 0; step < 20; step++) {
        next_step(sample);
        uint64_t address = allocate(sample, 2 * MIB, segments);
        if (tensors)
            sample_push(sample, (struct record){RECORD_ALLOC,
                                                .memory = {LAYER_PTA, 0, address, MIB, tensors}});
    }
}

static void segments_are_a_cache_only_where_the_pool_is_traced(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "traced");
    uint32_t traced = stack_at(sample, 1), tensors = stack_at(sample, 2);
    grow_segments(sample, traced, tensors);
    sample_process(sample, 11, -1, "untraced");
    uint32_t untraced = stack_at(sample, 3);
    grow_segments(sample, untraced, 0);
    const struct summary *summary = sample_summary(sample, NULL);
    assert_verdict(summary, traced, "cache");
    assert_verdict(summary, tensors, "leak");
    assert_verdict(summary, untraced, "leak");
}

static void a_dump_without_stacks_or_times_shows_a_leak_of_varying_sizes(void **state)
{
    struct sample *sample = *state;

    sample_push(sample, (struct record){RECORD_START,
                                        .start = &(struct start_record){.stamp = SAMPLE_STAMP}});
    state_fact(sample, FACT_ORIGIN, "a dump");
    state_fact(sample, FACT_NO_TIMES, "yes");
    sample_process(sample, 10, -1, NULL);
    for (uint32_t step = 1; step <= 30; step++) {
        uint32_t size = sample_frame(sample, 0, step, "blocks of one size", NULL, 0);

        next_step(sample);
        allocate(sample, MIB + step, sample_stack(sample, false, (uint32_t[]){size, 0}));
        sample_range_end(sample);
    }
    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->findings.count, 1);
    assert_contains(summary->findings.items[0].text, "1.0 MiB each step");
    array_for_each (listed, &summary->sites)
        assert_false(listed->judgement.has_bytes_per_hour);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(rates_are_exact_at_any_length),
        sample_test(four_steps_are_too_few),
        sample_test(a_small_leak_is_found_where_everything_shares_one_site),
        sample_test(chosen_steps_are_judged_by_themselves),
        sample_test(a_range_of_time_ends_the_run_where_it_ends),
        sample_test(a_slow_leak_in_a_day_without_steps_has_its_bytes_per_hour),
        sample_test(an_idle_end_does_not_pass_for_a_limit),
        sample_test(loading_weights_is_no_leak_when_a_pool_hides_the_rest),
        sample_test(lost_frees_explain_a_little_growth_and_not_much),
        sample_test(an_early_loss_does_not_excuse_later_growth),
        sample_test(segments_are_a_cache_only_where_the_pool_is_traced),
        empty_sample_test(a_dump_without_stacks_or_times_shows_a_leak_of_varying_sizes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
