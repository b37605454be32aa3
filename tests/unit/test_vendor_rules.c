#include "analysis/fluctuation.h"
#include "analysis/inefficient.h"
#include "analysis/mark_leaks.h"
#include "analysis/step_leaks.h"
#include "base/error.h"
#include "made_job.h"

/* Each block has a size of its own, which gives its address too. */
static void take(struct made_pool *pool, uint64_t size)
{
    made_tensor(pool, size * MIB, size, 0);
}

static void give(struct made_pool *pool, uint64_t size)
{
    made_release(pool, size * MIB, size);
}

static void step_leaks_are_live_as_a_later_step_ends(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA};
    struct step_leaks leaks;

    sample_process(sample, 41, 0, "train");
    made_step_start(sample);
    take(&pool, 1); /* step 1 is exempt */
    sample_range_end(sample);
    made_step_start(sample);
    take(&pool, 2);
    take(&pool, 4); /* the next step frees it */
    sample_push(sample, (struct record){RECORD_LAUNCH});
    take(&pool, 8); /* reported, although it is freed in the end */
    sample_alloc(sample, 0, GIB, 1000, 0);
    sample_range_end(sample);
    take(&pool, 16); /* it belongs to step 2 */
    made_step_start(sample);
    give(&pool, 4);
    take(&pool, 32); /* step 4 never ends */
    sample_range_end(sample);
    made_step_start(sample);
    give(&pool, 8);

    assert_int_equal(step_leaks_find(&leaks, sample_summary(sample, NULL)), 0);
    assert_int_equal(leaks.list.shares.bytes, 2 + 8 + 16);
    assert_int_equal(leaks.freed_bytes, 8);
    array_for_each (block, &leaks.list.blocks) {
        assert_int_equal(block->step, 2);
        assert_int_equal(block->detail, block->size > 2);
    }
    step_leaks_free(&leaks);
    assert_contains(made_view(sample, "step-leaks", AS_TEXT, (struct holder_options){0}),
                    "26 B in 3 pool blocks");
}

static void without_steps_nothing_is_called_clean(void **state)
{
    struct made_pool pool = {*state, LAYER_PTA};

    sample_process(*state, 41, 0, "train");
    take(&pool, 1);
    sample_summary(*state, NULL);
    assert_contains(made_view(*state, "step-leaks", AS_TEXT, (struct holder_options){0}),
                    "no steps");
    assert_contains(made_view(*state, "fluctuation", AS_TEXT, (struct holder_options){0}),
                    "no steps");
    assert_contains(made_view(*state, "inefficient", AS_TEXT, (struct holder_options){0}),
                    "--accesses");
}

static void fluctuation_takes_the_earliest_extreme_steps(void **state)
{
    static const uint64_t swings[] = {9900, 100, 300, 25, 300, 25};
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA, 100};
    fluctuation_list list;

    made_late_process(sample, 41);
    for (size_t i = 0; i < COUNT_OF(swings); i++) {
        made_step_start(sample);
        take(&pool, swings[i]);
        give(&pool, swings[i]);
        sample_range_end(sample);
    }
    assert_int_equal(fluctuation_measure(&list, sample_summary(sample, NULL)), 0);
    assert_int_equal(list.count, 1);
    assert_int_equal(list.items->min_gap.step, 3);
    assert_int_equal(list.items->max_gap.step, 4);
    array_free(&list);
    assert_contains(made_view(sample, "fluctuation", AS_CSV, (struct holder_options){0}),
                    "\"MinGap\",3,0.250000,100,400\n41,0,\"pta\",\"MaxGap\",4,0.800000,100,125\n");
}

static void mark(struct sample *sample, const char *message)
{
    sample_push(sample, (struct record){RECORD_MARK, .mark = {message}});
}

static uint64_t leaked_between_marks(const struct sample *sample, uint64_t start_index)
{
    struct mark_leaks leaks;

    assert_int_equal(mark_leaks_find(&leaks, sample->summary, "epoch", start_index), 0);
    uint64_t bytes = leaks.list.shares.bytes;
    mark_leaks_free(&leaks);
    return bytes;
}

static void mark_leaks_are_from_between_two_marks_and_live_at_a_third(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA};

    sample_process(sample, 41, 0, "train");
    sample_alloc(sample, 0, 1 * GIB, 1, 0);
    mark(sample, "epoch");
    sample_alloc(sample, 0, 2 * GIB, 2, 0);
    mark(sample, "other");
    sample_range_start(sample, "epoch");
    sample_alloc(sample, 0, 3 * GIB, 4, 0);
    sample_alloc(sample, 0, 4 * GIB, 8, 0);
    take(&pool, 64);
    mark(sample, "epoch");
    sample_free(sample, 3 * GIB);
    sample_alloc(sample, 0, 3 * GIB, 16, 0);
    mark(sample, "epoch");
    sample_free(sample, 4 * GIB);
    mark(sample, "epoch");
    sample_summary(sample, NULL);

    assert_int_equal(leaked_between_marks(sample, 0), 2 + 8);
    assert_int_equal(leaked_between_marks(sample, 1), 16);
    assert_null(made_view(sample, "mark-leaks", AS_TEXT,
                          (struct holder_options){.mark = "epoch", .mark_index = 2}));
    assert_contains(error_message(), "more than 4");
    assert_null(made_view(sample, "mark-leaks", AS_TEXT, (struct holder_options){.mark = "epoc"}));
    assert_contains(error_message(), "no process made an mstx mark called 'epoc'");
}

static void operator_edge(struct sample *sample, enum record_kind kind)
{
    sample_push(sample, (struct record){kind, .op.source = OPERATOR_ATEN});
}

static void touch(struct sample *sample, uint64_t size)
{
    sample_push(sample,
                (struct record){RECORD_ACCESS, .access = {ACCESS_READ, false, size * MIB, size}});
}

/* An operator that uses one block, or none. */
static void use(struct sample *sample, uint64_t size)
{
    operator_edge(sample, RECORD_OPERATOR_START);
    if (size)
        touch(sample, size);
    operator_edge(sample, RECORD_OPERATOR_END);
}

static void assert_inefficient(struct sample *sample, uint64_t threshold, uint64_t early,
                               uint64_t late, uint64_t idle)
{
    struct inefficient_blocks found;

    assert_int_equal(inefficient_find(&found, sample_summary(sample, NULL), threshold), 0);
    assert_int_equal(found.by_kind[EARLY_ALLOCATION].bytes, early);
    assert_int_equal(found.by_kind[LATE_DEALLOCATION].bytes, late);
    assert_int_equal(found.by_kind[TEMPORARY_IDLENESS].bytes, idle);
    inefficient_free(&found);
}

static void early_late_and_idle_blocks(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA};

    sample_process(sample, 41, 0, "train");
    take(&pool, 1);
    take(&pool, 2); /* early: it could have had block 1's memory */
    use(sample, 1);
    give(&pool, 1);
    use(sample, 2);
    take(&pool, 4); /* which makes block 2 late too */
    give(&pool, 2);
    assert_inefficient(sample, 3, 2, 2, 0);
    assert_contains(made_view(sample, "inefficient", AS_CSV, (struct holder_options){0}),
                    "\"early_allocation,late_deallocation\"");

    /* What one operator does cannot be reordered. */
    operator_edge(sample, RECORD_OPERATOR_START);
    take(&pool, 8);
    take(&pool, 16);
    touch(sample, 16);
    give(&pool, 16);
    operator_edge(sample, RECORD_OPERATOR_END);
    use(sample, 8);
    use(sample, 0);
    use(sample, 0);
    use(sample, 8);
    assert_inefficient(sample, 3, 2, 2, 0);
    assert_inefficient(sample, 2, 2, 2, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(step_leaks_are_live_as_a_later_step_ends),
        sample_test(without_steps_nothing_is_called_clean),
        sample_test(fluctuation_takes_the_earliest_extreme_steps),
        sample_test(mark_leaks_are_from_between_two_marks_and_live_at_a_third),
        sample_test(early_late_and_idle_blocks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
