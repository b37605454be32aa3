/* Verdicts on generated jobs. WORKLOADS and FIRST_SEED choose others, and print the table. */
#include "workload_generator.h"

#include <stdio.h>

#define DEFAULT_WORKLOADS 60

struct score {
    unsigned verdicts[CAUSE_COUNT][VERDICT_COUNT];
    unsigned leaks, leaks_found, healthy, false_alarms, sites, right;
};

static unsigned setting(const char *name, unsigned otherwise)
{
    const char *text = getenv(name);

    return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

static void score_workload(struct score *score, uint64_t seed, struct workload_wishes wishes)
{
    void *sample;

    assert_int_equal(sample_set_up(&sample), 0);
    struct workload workload = workload_generate(sample, seed, wishes);
    const struct summary *summary = sample_summary(sample, NULL);
    array_for_each (listed, &summary->sites) {
        enum cause cause = workload.cause_by_stack[listed->site->stack];
        enum verdict truth = causes[cause].verdict, verdict = listed->judgement.verdict;

        assert_false(workload.attached_late && verdict == VERDICT_STARTUP);
        score->verdicts[cause][verdict]++;
        score->sites++;
        score->right += verdict == truth;
        *(truth == VERDICT_LEAK ? &score->leaks : &score->healthy) += 1;
        *(truth == VERDICT_LEAK ? &score->leaks_found : &score->false_alarms) +=
            verdict == VERDICT_LEAK;
    }
    assert_int_equal(sample_tear_down(&sample), 0);
}

static void print_table(const struct score *score)
{
    printf("| Cause | True verdict | Sites | Right | `leak` | `unknown` "
           "|\n|---|---|--:|--:|--:|--:|\n");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const unsigned *counts = score->verdicts[cause];
        unsigned sites = 0;

        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            sites += counts[verdict];
        printf("| %s | `%s` | %u | %u | %u | %u |\n", causes[cause].name,
               verdict_name(causes[cause].verdict), sites, counts[causes[cause].verdict],
               counts[VERDICT_LEAK], counts[VERDICT_UNKNOWN]);
    }
}

static struct score score_all(struct workload_wishes wishes)
{
    unsigned first = setting("FIRST_SEED", 1), count = setting("WORKLOADS", DEFAULT_WORKLOADS);
    struct score score = {0};

    for (unsigned i = 0; i < count; i++)
        score_workload(&score, first + i, wishes);
    printf("Leaks found: %u of %u. Healthy sites called leaks: %u of %u. Right: %u of %u.\n",
           score.leaks_found, score.leaks, score.false_alarms, score.healthy, score.right,
           score.sites);
    return score;
}

static void leaks_are_found_and_healthy_sites_are_not_called_leaks(void **state)
{
    struct score score = score_all((struct workload_wishes){0});

    (void)state;
    if (getenv("WORKLOADS"))
        print_table(&score);
    assert_true(score.leaks > 0 && score.leaks_found >= 0.99 * score.leaks);
    assert_true(score.false_alarms <= 0.005 * score.healthy);
    assert_true(score.right >= 0.95 * score.sites);
}

static void lost_frees_make_no_leak_of_a_healthy_job(void **state)
{
    struct score score = score_all((struct workload_wishes){.no_leaks = true, .loses_frees = true});

    (void)state;
    assert_true(score.verdicts[CAUSE_ACTIVATIONS][VERDICT_UNKNOWN] > 0);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (causes[cause].verdict != VERDICT_BOUNDED)
            assert_int_equal(score.verdicts[cause][VERDICT_LEAK], 0);
    assert_true(score.false_alarms <= 0.005 * score.healthy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_are_found_and_healthy_sites_are_not_called_leaks),
        cmocka_unit_test(lost_frees_make_no_leak_of_a_healthy_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
