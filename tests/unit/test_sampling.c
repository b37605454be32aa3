/* --sample-stacks: the odds, the estimates and the verdicts. WORKLOADS chooses how many jobs. */
#include "analysis/capacity.h"
#include "analysis/sampling.h"
#include "base/units.h"
#include "made_job.h"
#include "output/steps_json.h"
#include "sampler.h"
#include "stack_draw.h"
#include "workload_generator.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>

static void a_stack_stands_for_over_half_of_the_size_and_no_more_than_it(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < 100000; i++) {
        uint64_t bytes = KIB + (sample_random(&seed) % (GIB - KIB) >> i % 20);
        uint64_t size = 1 + (sample_random(&seed) >> (20 + i % 44));
        uint64_t odds = draw_mask(bytes, size) + UINT64_C(1);

        assert_int_equal(odds & (odds - 1), 0);
        if (size > bytes / 2)
            assert_int_equal(odds, 1);
        else
            assert_in_range(odds * size, bytes / 2 + 1, bytes);
    }
    assert_int_equal(draw_mask(GIB, 0), (1U << MAX_STACK_ODDS) - 1);
    assert_int_equal(draw_mask(GIB, NEVER_DRAWN), 0);
}

static const struct listed_site *site_of(const struct summary *summary, uint32_t stack)
{
    array_for_each (listed, &summary->sites)
        if (listed->site->stack == stack)
            return listed;
    fail_msg("no site has stack %u", stack);
    return NULL;
}

/* In standard errors, by how much the estimate of a site of mixed sizes misses its live bytes. */
static double miss_of_estimate(uint64_t seed)
{
    uint64_t sizes = seed * 7919, live = 0;
    void *sample;

    assert_int_equal(sample_set_up(&sample), 0);
    sample_process(sample, 100, -1, "job");
    struct sampler sampler = sampler_begin(sample, 64 * KIB, seed);
    uint32_t stack = made_line(sample, 1);
    for (uint64_t i = 1; i <= 600; i++) {
        uint64_t size = 1 + sample_random(&sizes) % (KIB << i % 8);

        sampler_alloc(&sampler, i * MIB, size, stack);
        if (i % 3)
            live += size;
        else
            sample_free(sample, i * MIB);
    }
    const struct site *site = site_of(sample_summary(sample, NULL), stack)->site;
    double miss = (double)site_estimate(site).live_bytes - (double)live;

    miss /= (double)site_estimate_error(site);
    assert_int_equal(site->book->live_bytes, live);
    assert_int_equal(sample_tear_down(&sample), 0);
    return miss;
}

static void estimates_are_unbiased_and_miss_by_their_standard_error(void **state)
{
    const int runs = 200;
    double sum = 0, squares = 0;

    (void)state;
    for (int seed = 1; seed <= runs; seed++) {
        double miss = miss_of_estimate((uint64_t)seed);

        sum += miss;
        squares += miss * miss;
    }
    assert_true(fabs(sum / runs) < 4 / sqrt(runs));
    assert_true(fabs(sqrt(squares / runs) - 1) < 0.2);
}

/* Each of 40 steps keeps `kept` blocks of 4 KiB from line 1, and uses 200 briefly on line 2. */
static const struct summary *leak_small_blocks(struct sample *sample, uint64_t bytes, int kept)
{
    uint64_t address = 0;

    sample_process(sample, 100, -1, "job");
    struct sampler sampler = sampler_begin(sample, bytes, 1);
    uint32_t keeper = made_line(sample, 1), user = made_line(sample, 2);
    for (int step = 0; step < 40; step++) {
        made_step_start(sample);
        for (int i = 0; i < kept; i++)
            sampler_alloc(&sampler, address += MIB, 4 * KIB, keeper);
        for (int i = 0; i < 200; i++) {
            sampler_alloc(&sampler, address += MIB, 4 * KIB, user);
            sample_free(sample, address);
        }
        sample_range_end(sample);
    }
    sample_end(sample);
    return sample_summary_with(sample,
                               (struct summary_options){.diagnosis.fail_on = 1U << GATE_LEAK});
}

static void a_well_sampled_leak_has_its_line_and_is_told_once(void **state)
{
    const struct summary *summary = leak_small_blocks(*state, 64 * KIB, 100);
    const struct judgement *leak = &site_of(summary, 1)->judgement;

    assert_int_equal(leak->verdict, VERDICT_LEAK);
    assert_true(fabs(leak->bytes_per_step / (400 * KIB) - 1) < 0.3);
    assert_int_equal(site_of(summary, 2)->judgement.verdict, VERDICT_TRANSIENT);
    assert_int_equal(summary->findings.count, 1);
    assert_contains(summary->findings.items[0].text, "keeps about ");
    assert_int_equal(summary->totals.lost_stacks, 0);
}

static void a_leak_that_the_sample_misses_trips_the_gate_and_clears_no_line(void **state)
{
    const struct summary *summary = leak_small_blocks(*state, MIB, 1);

    assert_int_equal(summary->gates.items[0].result, GATE_TRIPPED);
    assert_int_equal(summary->findings.count, 1);
    assert_contains(summary->findings.items[0].text, "the unsampled part of hal keeps 4.0 KiB");
    assert_int_equal(site_of(summary, 2)->judgement.verdict, VERDICT_UNKNOWN);
}

static void a_healthy_job_passes_with_what_could_hide(void **state)
{
    const struct summary *summary = leak_small_blocks(*state, MIB, 0);

    assert_int_equal(summary->gates.items[0].result, GATE_PASSED);
    assert_contains(summary->gates.items[0].why, "a leak under 32.0 MiB can hide");
}

static void an_oom_names_the_largest_holder_by_its_estimate(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 100, -1, "job");
    struct sampler sampler = sampler_begin(sample, 16 * MIB, 1);
    uint32_t many = made_line(sample, 1), one = made_line(sample, 2);
    for (uint64_t i = 1; i <= 2048; i++)
        sampler_alloc(&sampler, i * MIB, MIB, many);
    sampler_alloc(&sampler, 4 * GIB, GIB, one);
    made_oom(sample, LAYER_HAL, 64 * MIB, one);
    const char *text = sample_summary(sample, NULL)->findings.items[0].text;

    assert_contains(text, "live blocks hold 3.0 GiB, and train.py:1");
    assert_contains(text, "has the most, about ");
}

/* Blocks of 4 KiB under --sample-stacks 64K, of which the test chooses how many win their draw. */
static void keep_small_blocks(struct sample *sample, uint32_t stack, int count, int winners)
{
    for (int i = 0; i < count; i++) {
        struct memory_record call = {LAYER_HAL, 0, sample->time * MIB, 4 * KIB};

        call.unsampled = i >= winners;
        call.stack = call.unsampled ? 0 : stack;
        call.stack_odds = call.unsampled ? 0 : 4;
        sample_push(sample, (struct record){RECORD_ALLOC, .memory = call});
    }
}

static void start_job(struct sample *sample)
{
    sample_process(sample, 100, -1, "job");
    sampler_begin(sample, 64 * KIB, 1);
}

static void a_leak_with_late_bad_luck_is_not_called_bounded(void **state)
{
    struct sample *sample = *state;

    start_job(sample);
    uint32_t unlucky = made_line(sample, 1), larger = made_line(sample, 2);
    for (int step = 0; step < 36; step++) {
        made_step_start(sample);
        keep_small_blocks(sample, unlucky, 16, step < 24 || step % 4 == 3);
        keep_small_blocks(sample, larger, 64, 4);
        sample_range_end(sample);
    }
    const struct summary *summary = sample_summary(sample, NULL);

    assert_int_equal(site_of(summary, larger)->judgement.verdict, VERDICT_LEAK);
    assert_int_equal(site_of(summary, unlucky)->judgement.verdict, VERDICT_UNKNOWN);
}

static void a_large_leak_with_a_drawn_block_counts_towards_a_full_device(void **state)
{
    struct sample *sample = *state;
    struct outlook outlook;

    start_job(sample);
    uint32_t line = made_line(sample, 1);
    for (uint64_t step = 1; step <= 40; step++) {
        made_step_start(sample);
        sample_alloc(sample, 0, step * 64 * MIB, 64 * MIB, line);
        keep_small_blocks(sample, line, 16, step == 1);
        sample_range_end(sample);
    }
    const struct summary *summary =
        sample_summary_with(sample, (struct summary_options){.diagnosis.capacity = 64 * GIB});

    assert_true(outlook_of(summary, summary->books.items[0], &outlook));
    assert_int_equal(llround(outlook.bytes_per_step), 64 * MIB + 64 * KIB);
}

static void an_oom_is_blamed_on_a_leak_that_the_sample_misses(void **state)
{
    struct sample *sample = *state;

    start_job(sample);
    uint32_t weights = made_line(sample, 1), line = made_line(sample, 2);
    sample_alloc(sample, 0, MIB, GIB, weights);
    for (int step = 0; step < 40; step++) {
        made_step_start(sample);
        keep_small_blocks(sample, line, 8, 0);
        sample_range_end(sample);
    }
    made_device_memory(sample, GIB + 40 * 32 * KIB, 0);
    made_oom(sample, LAYER_HAL, 64 * KIB, line);

    assert_contains(sample_summary(sample, NULL)->findings.items[0].text,
                    "the unsampled part of hal has leaked 1.2 MiB");
}

/* Neither has a stack, and each keeps more in every step than in the one before. */
static void lost_stacks_and_unsampled_ones_stay_two_sites(void **state)
{
    struct sample *sample = *state;
    char *text;
    size_t size;

    start_job(sample);
    for (int step = 1; step <= 3; step++) {
        made_step_start(sample);
        sample_alloc(sample, 0, (uint64_t)step * 4 * MIB, (uint64_t)step * MIB, 0);
        keep_small_blocks(sample, 0, step, 0);
        sample_range_end(sample);
    }
    const struct summary *summary =
        sample_summary_with(sample, (struct summary_options){.compares_sites = true});

    assert_int_equal(summary->sites.count, 2);
    FILE *out = open_memstream(&text, &size);
    assert_int_equal(steps_json_write(out, summary), 0);
    assert_int_equal(fclose(out), 0);
    cJSON *steps = cJSON_Parse(text);
    assert_int_equal(cJSON_GetArraySize(cJSON_GetObjectItem(steps, "sites")), 2);
    cJSON_Delete(steps);
    free(text);
    array_for_each (listed, &summary->sites)
        assert_int_equal(listed->site->live_steps, 3);
}

/* A leak is small if the report says that one of its size can hide. */
struct score {
    unsigned healthy, false_alarms, small, small_named, large, large_named, large_cleared;
    unsigned healthy_jobs, tripped_jobs, unjudged_jobs, leaking_jobs, passed_jobs;
};

static enum verdict verdict_on(const struct summary *summary, uint32_t stack)
{
    array_for_each (listed, &summary->sites)
        if (listed->site->stack == stack)
            return listed->judgement.verdict;
    return VERDICT_UNKNOWN;
}

static void score_site(struct score *score, enum verdict verdict, uint64_t leaked, bool is_large)
{
    bool is_named = verdict == VERDICT_LEAK;

    if (!leaked) {
        score->healthy++;
        score->false_alarms += is_named;
    } else if (is_large) {
        score->large++;
        score->large_named += is_named;
        score->large_cleared += !is_named && verdict != VERDICT_UNKNOWN;
    } else {
        score->small++;
        score->small_named += is_named;
    }
}

static void score_job(struct score *score, uint64_t seed, struct workload_wishes wishes)
{
    struct summary_options options = {.diagnosis.fail_on = 1U << GATE_LEAK};
    bool leaks_much = false;
    void *sample;

    assert_int_equal(sample_set_up(&sample), 0);
    struct workload workload = workload_generate(sample, seed, wishes);
    const struct summary *summary = sample_summary_with(sample, options);
    for (uint32_t stack = 1; stack <= workload.site_count; stack++) {
        uint64_t leaked = workload.leaked_by_stack[stack];
        bool is_large = leaked > HIDDEN_LEAK_BLOCKS * wishes.sample_bytes;

        score_site(score, verdict_on(summary, stack), leaked, is_large);
        leaks_much |= is_large;
    }
    enum gate_result gate = summary->gates.items[0].result;
    score->leaking_jobs += leaks_much;
    score->passed_jobs += leaks_much && gate == GATE_PASSED;
    score->healthy_jobs += wishes.no_leaks;
    score->tripped_jobs += wishes.no_leaks && gate == GATE_TRIPPED;
    score->unjudged_jobs += wishes.no_leaks && gate == GATE_UNJUDGED;
    assert_int_equal(sample_tear_down(&sample), 0);
}

static struct score score_jobs(uint64_t sample_bytes)
{
    uint64_t count = strtoull(getenv("WORKLOADS") ?: "30", NULL, 10);
    struct score score = {0};

    for (uint64_t seed = 1; seed <= count; seed++)
        score_job(&score, seed,
                  (struct workload_wishes){.no_leaks = seed % 2, .sample_bytes = sample_bytes});
    printf("%s. Large leaks: %u named and %u called healthy, of %u. Small ones: %u named, of %u. "
           "Healthy sites: %u called leaks, of %u.\n",
           label_bytes(sample_bytes).text, score.large_named, score.large_cleared, score.large,
           score.small_named, score.small, score.false_alarms, score.healthy);
    printf("  Healthy jobs: %u tripped the gate and %u were unjudged, of %u. Jobs with a large "
           "leak: %u passed, of %u.\n",
           score.tripped_jobs, score.unjudged_jobs, score.healthy_jobs, score.passed_jobs,
           score.leaking_jobs);
    return score;
}

static void chance_neither_accuses_nor_clears_a_site(void **state)
{
    (void)state;
    if (getenv("WORKLOADS"))
        score_jobs(0);
    for (uint64_t bytes = 64 * KIB; bytes <= 16 * MIB; bytes *= 16) {
        struct score score = score_jobs(bytes);

        assert_true(score.large > 0 && score.large_named >= 0.85 * score.large);
        assert_true(score.large_cleared <= 0.02 * score.large);
        assert_true(score.passed_jobs <= 0.02 * score.leaking_jobs);
        assert_true(score.false_alarms <= 0.005 * score.healthy);
        assert_true(score.tripped_jobs <= 0.02 * score.healthy_jobs + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_stands_for_over_half_of_the_size_and_no_more_than_it),
        cmocka_unit_test(estimates_are_unbiased_and_miss_by_their_standard_error),
        sample_test(a_well_sampled_leak_has_its_line_and_is_told_once),
        sample_test(a_leak_that_the_sample_misses_trips_the_gate_and_clears_no_line),
        sample_test(a_healthy_job_passes_with_what_could_hide),
        sample_test(an_oom_names_the_largest_holder_by_its_estimate),
        sample_test(a_leak_with_late_bad_luck_is_not_called_bounded),
        sample_test(a_large_leak_with_a_drawn_block_counts_towards_a_full_device),
        sample_test(an_oom_is_blamed_on_a_leak_that_the_sample_misses),
        sample_test(lost_stacks_and_unsampled_ones_stay_two_sites),
        cmocka_unit_test(chance_neither_accuses_nor_clears_a_site),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
