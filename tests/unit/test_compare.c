/* Aligning launches, and matching the books and sites of two runs. */
#include "compare/align.h"
#include "compare/launches.h"
#include "compare/match.h"
#include "sample_capture.h"

static void fill(name_hashes *names, size_t count, uint64_t kinds, uint64_t *seed)
{
    while (names->count < count)
        assert_int_equal(array_push(names, sample_random(seed) % kinds), 0);
}

/* Gives the number of pairs, having checked that each is equal and that both lists are used up. */
static size_t aligned_pairs(name_hashes *base, name_hashes *new)
{
    alignment steps = {0};
    size_t b = 0, n = 0, pairs = 0;

    assert_int_equal(align_names(base, new, &steps), 0);
    array_for_each (step, &steps) {
        if (*step == IN_BOTH)
            assert_true(b < base->count && n < new->count && base->items[b] == new->items[n]);
        pairs += *step == IN_BOTH;
        b += *step != ONLY_IN_NEW;
        n += *step != ONLY_IN_BASE;
    }
    assert_int_equal(b, base->count);
    assert_int_equal(n, new->count);
    array_free(&steps);
    array_free(base);
    array_free(new);
    return pairs;
}

static size_t longest_common_subsequence(const name_hashes *a, const name_hashes *b)
{
    size_t lengths[41][41] = {0};

    for (size_t i = 1; i <= a->count; i++)
        for (size_t j = 1; j <= b->count; j++)
            lengths[i][j] = a->items[i - 1] == b->items[j - 1]
                                ? lengths[i - 1][j - 1] + 1
                                : MAX(lengths[i - 1][j], lengths[i][j - 1]);
    return lengths[a->count][b->count];
}

static void short_lists_get_the_most_pairs_possible(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 2000; round++) {
        name_hashes base = {0}, new = {0};

        fill(&base, sample_random(&seed) % 41, 4, &seed);
        fill(&new, sample_random(&seed) % 41, 4, &seed);
        size_t most = longest_common_subsequence(&base, &new);
        assert_int_equal(aligned_pairs(&base, &new), most);
    }
}

static void a_million_launches_with_many_extras_all_find_their_pair(void **state)
{
    name_hashes base = {0}, new = {0};
    uint64_t seed = 2;

    (void)state;
    fill(&base, 1000000, 500, &seed);
    for (size_t i = 0; i < base.count; i++)
        assert_false(array_push(&new, base.items[i]) || (i % 200 == 0 && array_push(&new, 999)));
    assert_int_equal(aligned_pairs(&base, &new), 1000000);
}

static void unrelated_lists_of_unequal_length_are_used_up(void **state)
{
    name_hashes base = {0}, new = {0};
    uint64_t seed = 3;

    (void)state;
    fill(&base, 9000, 100000, &seed);
    fill(&new, 700, 100000, &seed);
    assert_in_range(aligned_pairs(&base, &new), 0, 100);
}

struct line {
    uint32_t number;
    uint64_t bytes;
};

struct two_runs {
    struct sample *base, *new;
    struct comparison comparison;
};

static int set_up(void **state)
{
    struct two_runs *runs = *state = calloc(1, sizeof(*runs));

    return sample_set_up((void **)&runs->base) ?: sample_set_up((void **)&runs->new);
}

static int tear_down(void **state)
{
    struct two_runs *runs = *state;

    comparison_free(&runs->comparison);
    sample_tear_down((void **)&runs->base);
    sample_tear_down((void **)&runs->new);
    free(runs);
    return 0;
}

/* A process whose one function keeps a block on each line. The lines end with 0. */
static void run_lines(struct sample *sample, int32_t rank, const struct line *lines)
{
    sample_process(sample, 100 + sample->process_count, rank, "job");
    for (; lines->number; lines++) {
        uint32_t frame = sample_python_frame(sample, "step", "/t.py", lines->number);

        sample_alloc(sample, 0, (uint64_t)lines->number << 32, lines->bytes,
                     sample_python_stack(sample, PYTHON_WHOLE, (uint32_t[]){frame, 0}));
    }
}

static struct comparison *compare(struct two_runs *runs)
{
    struct comparison *comparison = &runs->comparison;

    sample_end(runs->base);
    sample_end(runs->new);
    comparison->base.name = comparison->new.name = "run";
    assert_int_equal(run_of_summary(&comparison->base, sample_summary(runs->base, NULL)), 0);
    assert_int_equal(run_of_summary(&comparison->new, sample_summary(runs->new, NULL)), 0);
    assert_int_equal(comparison_match(comparison), 0);
    return comparison;
}

static void lines_that_moved_onto_each_other_keep_their_pairs(void **state)
{
    struct two_runs *runs = *state;

    run_lines(runs->base, -1, (struct line[]){{10, 100}, {11, 2000}, {12, 30000}, {0}});
    run_lines(runs->new, -1, (struct line[]){{11, 100}, {12, 2500}, {13, 30000}, {0}});
    const struct comparison *comparison = compare(runs);
    assert_int_equal(comparison->sites.count, 3);
    assert_string_equal(comparison->sites.items->new->line.text, "t.py:12 in step");
    assert_int_equal(comparison->sites.items[0].live_change, 500);
    assert_int_equal(comparison->sites.items[1].live_change, 0);
}

static void a_new_line_among_moved_ones_is_the_only_change(void **state)
{
    struct two_runs *runs = *state;

    run_lines(runs->base, -1, (struct line[]){{10, 100}, {11, 2000}, {12, 30000}, {0}});
    run_lines(runs->new, -1, (struct line[]){{10, 100}, {11, 7}, {12, 2000}, {13, 30000}, {0}});
    const struct comparison *comparison = compare(runs);
    assert_int_equal(comparison->sites.count, 4);
    assert_null(comparison->sites.items->base);
    assert_int_equal(comparison->sites.items[0].live_change, 7);
    assert_int_equal(comparison->sites.items[1].live_change, 0);
}

static enum gate_result judged(struct comparison *comparison, struct growth_limit limit)
{
    comparison->gate = GATE_PASSED;
    comparison_judge(comparison, &limit);
    return comparison->gate;
}

static void books_are_matched_by_rank_whatever_their_order(void **state)
{
    struct two_runs *runs = *state;

    run_lines(runs->base, 0, (struct line[]){{1, 1000}, {0}});
    run_lines(runs->base, 1, (struct line[]){{1, 5000}, {0}});
    run_lines(runs->new, 1, (struct line[]){{1, 4000}, {0}});
    run_lines(runs->new, 0, (struct line[]){{1, 1020}, {0}});
    struct comparison *comparison = compare(runs);
    assert_int_equal(judged(comparison, (struct growth_limit){"1%", true, .share = 0.01}),
                     GATE_TRIPPED);
    assert_contains(comparison->gate_why, "of rank 0 grew by 20 B");
    assert_int_equal(judged(comparison, (struct growth_limit){"20", .bytes = 20}), GATE_PASSED);
    comparison->base.complete = false;
    assert_int_equal(judged(comparison, (struct growth_limit){"20", .bytes = 20}), GATE_UNJUDGED);
}

static void a_missing_rank_cannot_be_judged(void **state)
{
    struct two_runs *runs = *state;

    run_lines(runs->base, 0, (struct line[]){{1, 1000}, {0}});
    run_lines(runs->base, 1, (struct line[]){{1, 1000}, {0}});
    run_lines(runs->new, 0, (struct line[]){{1, 1000}, {0}});
    assert_int_equal(judged(compare(runs), (struct growth_limit){"0"}), GATE_UNJUDGED);
    assert_contains(runs->comparison.gate_why, "only the base run has hal on NPU 0 of rank 1");
}

static void run_kernels(struct sample *sample, uint64_t output_size)
{
    sample_process(sample, 7, -1, "job");
    sample_alloc(sample, 0, 0x1000, 64, 0);
    sample_push(sample, (struct record){RECORD_LAUNCH, .launch.name = "add"});
    sample_free(sample, 0x1000);
    sample_alloc(sample, 0, 0x2000, output_size, 0);
    sample_push(sample, (struct record){RECORD_LAUNCH, .launch.name = "mul"});
}

static void a_kernel_gets_the_net_change_since_the_one_before(void **state)
{
    struct two_runs *runs = *state;
    struct launch_comparison launches = {0};

    run_kernels(runs->base, 16);
    run_kernels(runs->new, 100);
    assert_int_equal(launches_compare(&launches, sample_summary(runs->base, NULL),
                                      sample_summary(runs->new, NULL),
                                      &(struct compare_options){LEVEL_KERNEL}),
                     0);
    assert_int_equal(launches.pairs.count, 2);
    assert_int_equal(launches.pairs.items[0].base->bytes, 64);
    assert_int_equal(launches.pairs.items[1].base->bytes, -48);
    assert_int_equal(launches.pairs.items[1].new->bytes, 36);
    launch_comparison_free(&launches);
}

#define two_run_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void a_late_attach_cannot_be_judged_against_a_launch(void **state)
{
    struct two_runs *runs = *state;

    sample_process(runs->base, 7, -1, "job");
    sample_alloc(runs->base, 0, 0x1000, 4096, 0);
    runs->new->process = 1;
    sample_push(runs->new, (struct record){RECORD_PROCESS, .new_process = {7, 1, -1, true}});
    sample_alloc(runs->new, 0, 0x1000, 64, 0);
    comparison_judge(compare(runs), &(struct growth_limit){.text = "0"});
    assert_int_equal(runs->comparison.gate, GATE_UNJUDGED);
    assert_contains(runs->comparison.gate_why, "only the new run was attached late");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_lists_get_the_most_pairs_possible),
        cmocka_unit_test(a_million_launches_with_many_extras_all_find_their_pair),
        cmocka_unit_test(unrelated_lists_of_unequal_length_are_used_up),
        two_run_test(lines_that_moved_onto_each_other_keep_their_pairs),
        two_run_test(a_new_line_among_moved_ones_is_the_only_change),
        two_run_test(books_are_matched_by_rank_whatever_their_order),
        two_run_test(a_missing_rank_cannot_be_judged),
        two_run_test(a_kernel_gets_the_net_change_since_the_one_before),
        two_run_test(a_late_attach_cannot_be_judged_against_a_launch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
