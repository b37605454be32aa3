#include "analysis/pool_layout.h"
#include "made_job.h"
#include "sample_memory.h"

#define BASE (1024 * GIB)
#define STEPS 20

static pool_layout_list layouts;

static const struct pool_layout *lay_out(struct sample *sample)
{
    pool_layouts_free(&layouts);
    assert_int_equal(pool_layouts_at(&layouts, sample_summary(sample, NULL),
                                     (struct moment){MOMENT_BEFORE_TEARDOWN}, NULL),
                     0);
    assert_int_equal(layouts.count, 1);
    return layouts.items;
}

static const struct finding *fragmentation_of(struct sample *sample)
{
    const struct summary *summary = sample_summary(sample, NULL);

    array_for_each (finding, &summary->findings)
        if (finding->kind == FINDING_FRAGMENTATION)
            return finding;
    return NULL;
}

static void extents_cover_each_segment(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA};
    uint32_t small = made_line(sample, 10), large = made_line(sample, 20);

    sample_process(sample, 41, 0, "train");
    /* Neighbours, whose gaps must not be joined. */
    for (uint64_t i = 0; i < 3; i++) {
        made_segment(&pool, BASE + i * 20 * MIB, 20 * MIB);
        made_tensor(&pool, BASE + i * 20 * MIB, 20 * MIB, large);
        made_release(&pool, BASE + i * 20 * MIB, 20 * MIB);
    }
    made_tensor(&pool, BASE + 2 * MIB, 3 * MIB, small);
    made_tensor(&pool, BASE + 5 * MIB, 1 * MIB, large);
    made_tensor(&pool, BASE + 45 * MIB, 15 * MIB, large);

    const struct pool_layout *layout = lay_out(sample);
    static const uint64_t sizes[] = {2, 3, 1, 14, 20, 5, 15};
    assert_true(layout->covers_pool && layout->knows_gaps);
    assert_int_equal(layout->segments.count, 3);
    assert_int_equal(layout->extents.count, COUNT_OF(sizes));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(layout->extents.items[i].size, sizes[i] * MIB);
    assert_int_equal(layout->largest_gap, 20 * MIB);
    assert_int_equal(layout->releasable_bytes, 20 * MIB);
    assert_int_equal(layout->pins.count, 2);
    assert_int_equal(layout->pins.items[0].site->stack, small);
    assert_int_equal(layout->pins.items[0].pinned_bytes, 12 * MIB);
    assert_int_equal(layout->pins.items[1].pinned_bytes, 4 * MIB);
}

static void the_pieces_of_an_expandable_segment_are_joined(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA, .reserved = 80 * MIB};
    uint32_t stack = made_line(sample, 10);

    sample_process(sample, 41, 0, "train");
    sample_virtual(sample, VIRTUAL_RESERVE, BASE, 64 * GIB, 0);
    for (uint64_t i = 0; i < 4; i++) {
        sample_create_handle(sample, i + 1, 20 * MIB, 0);
        sample_virtual(sample, VIRTUAL_MAP, BASE + i * 20 * MIB, 20 * MIB, i + 1);
    }
    made_tensor(&pool, BASE, 80 * MIB, stack);
    made_release(&pool, BASE, 80 * MIB);
    made_tensor(&pool, BASE + 19 * MIB, 2 * MIB, stack);

    const struct pool_layout *layout = lay_out(sample);
    assert_int_equal(layout->segments.count, 1);
    assert_true(layout->segments.items->expandable);
    assert_int_equal(layout->segments.items->blocks, 1);
    assert_int_equal(layout->largest_gap, 59 * MIB);
    assert_int_equal(layout->releasable_bytes, 40 * MIB);
    assert_int_equal(layout->pins.items->blocks, 1);
    assert_int_equal(layout->pins.items->pinned_bytes, 38 * MIB);
}

static void declared_segments_need_no_driver(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA, .lacks_totals = true};

    sample_process(sample, 41, 0, "train");
    sample_virtual(sample, VIRTUAL_SEGMENT_ADD, BASE, 20 * MIB, 0);
    sample_virtual(sample, VIRTUAL_SEGMENT_ADD, BASE + GIB, 2 * MIB, 0);
    sample_virtual(sample, VIRTUAL_SEGMENT_ADD, BASE + 2 * GIB, 50 * MIB, 0);
    made_tensor(&pool, BASE, 4 * MIB, made_line(sample, 10));
    sample_virtual(sample, VIRTUAL_SEGMENT_DROP, BASE + 2 * GIB, 50 * MIB, 0);

    const struct pool_layout *layout = lay_out(sample);
    assert_int_equal(layout->pool.reserved_bytes, 22 * MIB);
    assert_int_equal(layout->largest_gap, 16 * MIB);
    assert_contains(made_view(sample, "fragmentation", AS_JSON, (struct holder_options){0}),
                    "\"free_bytes\":18874368,\"largest_gap\":16777216");
}

static void older_segments_leave_the_largest_gap_unknown(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA, GIB, 2 * GIB};

    made_late_process(sample, 41);
    made_tensor(&pool, GIB, MIB, made_line(sample, 10));
    made_segment(&pool, BASE, 20 * MIB);
    made_tensor(&pool, BASE, 2 * MIB, made_line(sample, 20));

    const struct pool_layout *layout = lay_out(sample);
    assert_false(layout->covers_pool);
    assert_int_equal(layout->pins.count, 1);
    const char *json = made_view(sample, "fragmentation", AS_JSON, (struct holder_options){0});
    assert_contains(json, "\"largest_gap\":null");
    assert_contains(json, "segments that were not traced");
}

static void unseen_blocks_are_not_taken_for_gaps(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA, 18 * MIB};

    made_late_process(sample, 41);
    made_segment(&pool, BASE, 20 * MIB);
    made_tensor(&pool, BASE, MIB, made_line(sample, 10));

    assert_false(lay_out(sample)->knows_gaps);
    assert_int_equal(layouts.items->pins.count, 0);
}

/* Until `last_growth`, each step needs a new segment for a large block, and leaves one in it. */
static uint32_t run_steps(struct sample *sample, uint64_t kept_size, uint64_t last_growth)
{
    struct made_pool pool = {sample, LAYER_PTA};
    uint32_t kept = made_line(sample, 10), large = made_line(sample, 20);

    sample_process(sample, 41, 0, "train");
    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t segment = BASE + MIN(step, last_growth) * GIB;

        made_step_start(sample);
        if (step <= last_growth)
            made_segment(&pool, segment, 100 * MIB);
        made_tensor(&pool, segment, 100 * MIB, large);
        made_release(&pool, segment, 100 * MIB);
        made_tensor(&pool, segment, kept_size, kept);
        if (step >= last_growth)
            made_release(&pool, segment, kept_size);
        sample_range_end(sample);
    }
    for (uint64_t step = 1; step < last_growth; step++)
        made_release(&pool, BASE + step * GIB, kept_size);
    return kept;
}

static void segments_that_grow_alone_are_a_finding_despite_teardown(void **state)
{
    uint32_t kept = run_steps(*state, 2 * MIB, STEPS);
    const struct finding *finding = fragmentation_of(*state);

    assert_non_null(finding);
    assert_int_equal(finding->sites.items[0]->stack, kept);
    assert_contains(finding->evidence.items[0], "largest gap is 98.0 MiB");
    assert_contains(finding->evidence.items[1], "in 20 segments");
}

static void segments_that_grow_with_their_blocks_are_not(void **state)
{
    run_steps(*state, 60 * MIB, STEPS);
    assert_null(fragmentation_of(*state));
}

static void a_pool_that_levels_off_is_not(void **state)
{
    run_steps(*state, 2 * MIB, 13);
    assert_null(fragmentation_of(*state));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(extents_cover_each_segment),
        sample_test(the_pieces_of_an_expandable_segment_are_joined),
        sample_test(declared_segments_need_no_driver),
        sample_test(older_segments_leave_the_largest_gap_unknown),
        sample_test(unseen_blocks_are_not_taken_for_gaps),
        sample_test(segments_that_grow_alone_are_a_finding_despite_teardown),
        sample_test(segments_that_grow_with_their_blocks_are_not),
        sample_test(a_pool_that_levels_off_is_not),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    pool_layouts_free(&layouts);
    return failures;
}
