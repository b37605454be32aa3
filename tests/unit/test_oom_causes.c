#include "analysis/oom.h"
#include "base/error.h"
#include "capture/facts.h"
#include "made_job.h"
#include "sample_memory.h"

#define CAPACITY (32 * GIB)
#define BASE (1024 * GIB)

static const struct post_mortem *examine(struct sample *sample, uint64_t capacity)
{
    sample_summary_with(sample, (struct summary_options){.diagnosis.capacity = capacity});
    return oom_numbered(sample->summary, 0);
}

static const struct finding *oom_finding(const struct sample *sample)
{
    assert_true(sample->summary->findings.count);
    assert_int_equal(sample->summary->findings.items->kind, FINDING_OOM);
    return sample->summary->findings.items;
}

static const char *post_mortem_text(const struct sample *sample)
{
    return made_view(sample, "oom", AS_TEXT, (struct holder_options){0});
}

/* Segments of 1 GiB, each with one block. */
static struct made_pool fill(struct sample *sample, uint64_t segments, uint64_t block_size,
                             uint32_t stack)
{
    struct made_pool pool = {sample, LAYER_PTA};

    for (uint64_t i = 0; i < segments; i++) {
        made_segment(&pool, BASE + i * GIB, GIB);
        made_tensor(&pool, BASE + i * GIB, block_size, stack);
    }
    return pool;
}

static void live_tensors_are_judged_as_the_request_failed(void **state)
{
    struct sample *sample = *state;
    uint32_t kept = made_line(sample, 10), asker = made_line(sample, 20);

    sample_process(sample, 41, 0, "train");
    made_step_start(sample);
    struct made_pool pool = fill(sample, 31, GIB - 4 * MIB, kept);
    /* The record comes once the exception has unwound and freed most of them. */
    struct oom_record request = {LAYER_PTA, 0, 20 * MIB, .failed_at = sample->time - 1, asker};
    made_device_memory(sample, CAPACITY, 6 * MIB);
    for (uint64_t i = 0; i < 30; i++)
        made_release(&pool, BASE + i * GIB, GIB - 4 * MIB);
    sample_range_end(sample);
    sample_push(sample, (struct record){RECORD_OOM, .oom = request});

    /* The 124 MiB that are idle would have held it, but every pool has that much. */
    const struct post_mortem *oom = examine(sample, 0);
    assert_int_equal(oom->cause, OOM_LIVE);
    assert_int_equal(oom->step, 1);
    assert_int_equal(oom->use.live, 31 * (GIB - 4 * MIB));
    assert_int_equal(oom->use.outside, GIB - 6 * MIB);
    assert_int_equal(oom_finding(sample)->sites.items[0]->stack, kept);
    assert_non_null(summary_listed(sample->summary, oom->site));
    assert_contains(oom_finding(sample)->text,
                    "train.py:20 in step could not get 20.0 MiB in step 1");
    assert_contains(post_mortem_text(sample), "30.9 GiB  100.0%      31  train.py:10 in step");

    /* The books that a filter hides still count. */
    sample_summary(sample, &(struct filter){.layers = 1 << LAYER_PTA});
    assert_int_equal(oom_numbered(sample->summary, 1)->use.outside, GIB - 6 * MIB);
}

static void small_blocks_in_large_segments_are_fragmentation(void **state)
{
    struct sample *sample = *state;
    uint32_t pin = made_line(sample, 10);

    sample_process(sample, 41, 0, "train");
    fill(sample, 31, 2 * MIB, pin);
    made_oom(sample, LAYER_PTA, 2 * GIB, made_line(sample, 20));

    assert_int_equal(examine(sample, CAPACITY)->cause, OOM_FRAGMENTATION);
    assert_int_equal(oom_finding(sample)->sites.items[0]->stack, pin);
    assert_contains(post_mortem_text(sample), "its largest gap is 1022.0 MiB");
    assert_contains(post_mortem_text(sample), "train.py:10 in step pins 30.9 GiB in 31 segments");
}

/* The weights are the largest site. Each step keeps a block in a new segment of 1 GiB. */
static void leak_until_refused(struct sample *sample, uint64_t kept_bytes)
{
    uint32_t kept = made_line(sample, 30);

    sample_process(sample, 41, 0, "train");
    struct made_pool pool = fill(sample, 20, GIB, made_line(sample, 10));
    for (uint64_t i = 20; i < 32; i++) {
        made_step_start(sample);
        made_segment(&pool, BASE + i * GIB, GIB);
        made_tensor(&pool, BASE + i * GIB, kept_bytes, kept);
        sample_range_end(sample);
    }
    made_oom(sample, LAYER_PTA, GIB, made_line(sample, 20));
}

static void a_leak_is_blamed_before_idle_memory_and_larger_sites(void **state)
{
    struct sample *sample = *state;

    leak_until_refused(sample, 768 * MIB);
    assert_int_equal(examine(sample, CAPACITY)->cause, OOM_LIVE);
    assert_contains(oom_finding(sample)->text, "train.py:30 in step has leaked 9.0 GiB");
    assert_lacks(made_view(sample, "overview", AS_TEXT, (struct holder_options){0}), "fills in");
    assert_contains(made_view(sample, "overview", AS_JSON, (struct holder_options){0}),
                    "\"steps_until_full\":0");
}

static void a_leak_that_holds_less_than_is_idle_is_not_blamed(void **state)
{
    leak_until_refused(*state, 256 * MIB);
    assert_int_equal(examine(*state, CAPACITY)->cause, OOM_FRAGMENTATION);
}

static void a_pools_cache_starves_another_library(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, 0, "train");
    fill(sample, 31, 2 * MIB, made_line(sample, 10));
    sample_push(sample,
                (struct record){RECORD_OOM, .oom = {LAYER_HAL, 0, 2 * GIB,
                                                    .failed_at = sample->time, .owner_module = 3}});

    assert_int_equal(examine(sample, CAPACITY)->cause, OOM_CACHED);
    assert_contains(oom_finding(sample)->text, "could not get 2.0 GiB for HCCL");
    assert_contains(oom_finding(sample)->text, "30.9 GiB lay cached");
}

static void assert_cache_is_unknown(struct sample *sample)
{
    made_oom(sample, LAYER_PTA, 2 * GIB, made_line(sample, 20));
    examine(sample, CAPACITY);
    assert_contains(post_mortem_text(sample), "What pools have cached is unknown");
    assert_contains(made_view(sample, "oom", AS_JSON, (struct holder_options){0}),
                    "\"cached_bytes\":null");
}

static void the_cache_of_a_pool_without_totals_is_unknown(void **state)
{
    struct made_pool pool = {*state, LAYER_PTA, .lacks_totals = true};

    made_late_process(*state, 41);
    made_tensor(&pool, BASE, MIB, made_line(*state, 10));
    assert_cache_is_unknown(*state);
}

static void the_cache_of_a_pool_without_probes_is_unknown(void **state)
{
    sample_process(*state, 41, 0, "train");
    sample_alloc(*state, 0, BASE, 31 * GIB, 0);
    assert_cache_is_unknown(*state);
}

static void a_pool_that_was_never_used_has_no_cache(void **state)
{
    sample_process(*state, 41, 0, "train");
    fill(*state, 31, GIB - MIB, made_line(*state, 10));
    made_oom(*state, LAYER_PTA_WORKSPACE, 2 * GIB, made_line(*state, 20));
    examine(*state, CAPACITY);
    assert_contains(post_mortem_text(*state), "and 31.0 MiB cached in pools");
}

static void assert_small_site_is_not_blamed(struct sample *sample, uint64_t capacity)
{
    const struct post_mortem *oom = examine(sample, capacity);

    assert_int_equal(oom->cause, OOM_UNEXPLAINED);
    assert_lacks(oom_finding(sample)->text, "train.py:10");
    assert_int_equal(oom_finding(sample)->sites.count, 1);
    assert_ptr_equal(oom_finding(sample)->sites.items[0], oom->site);
}

static void an_untraced_process_is_unexplained(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, 0, "train");
    /* The pool's idle memory would have held it, but is not what fills the device. */
    struct made_pool pool = {sample, LAYER_PTA};
    made_segment(&pool, BASE, 200 * MIB);
    made_tensor(&pool, BASE + 50 * MIB, 100 * MIB, made_line(sample, 10));
    made_oom(sample, LAYER_PTA, 80 * MIB, made_line(sample, 20));

    assert_small_site_is_not_blamed(sample, CAPACITY);
    assert_contains(post_mortem_text(sample), "At least 31.7 GiB is not in the trace");
    assert_small_site_is_not_blamed(sample, 0);
    assert_contains(post_mortem_text(sample), "capacity is unknown");
}

static void older_blocks_are_unexplained(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = {sample, LAYER_PTA, 28 * GIB, 28 * GIB};

    made_late_process(sample, 41);
    made_segment(&pool, BASE, 3 * GIB);
    made_tensor(&pool, BASE, 3 * GIB, made_line(sample, 10));
    made_oom(sample, LAYER_PTA, 2 * GIB, made_line(sample, 20));

    assert_small_site_is_not_blamed(sample, CAPACITY);
    assert_small_site_is_not_blamed(sample, 0);
    assert_contains(post_mortem_text(sample), "Blocks from before the attach hold 28.0 GiB");
}

static void a_late_attach_needs_the_capacity_to_blame_what_it_saw(void **state)
{
    struct sample *sample = *state;

    made_late_process(sample, 41);
    sample_alloc(sample, 0, BASE, 25 * GIB, made_line(sample, 10));
    made_oom(sample, LAYER_HAL, GIB, made_line(sample, 20));

    assert_small_site_is_not_blamed(sample, 0);
    assert_int_equal(examine(sample, CAPACITY)->cause, OOM_LIVE);
    assert_small_site_is_not_blamed(sample, 2 * CAPACITY);
}

static void traced_neighbours_on_the_same_device_are_explained(void **state)
{
    struct sample *sample = *state;
    uint32_t hog = made_line(sample, 30);

    sample_process(sample, 40, 0, "on another device");
    sample_alloc(sample, 1, BASE, 31 * GIB, made_line(sample, 40));
    sample_process(sample, 41, 1, "on another host");
    sample_push(sample, (struct record){RECORD_FACT, .fact = {FACT_HOST, "far"}});
    sample_alloc(sample, 0, BASE, 31 * GIB, made_line(sample, 50));
    sample_process(sample, 42, 2, "ended");
    sample_alloc(sample, 0, BASE, 31 * GIB, made_line(sample, 60));
    sample_push(sample, (struct record){RECORD_PROCESS_END});
    sample_process(sample, 43, 3, "neighbour");
    sample_alloc(sample, 0, BASE, 30 * GIB, hog);
    made_device_memory(sample, CAPACITY, 2 * GIB);
    sample_process(sample, 44, 4, "victim");
    sample_alloc(sample, 0, BASE, GIB, made_line(sample, 10));
    made_oom(sample, LAYER_HAL, 2 * GIB, made_line(sample, 20));

    const struct post_mortem *oom = examine(sample, 0);
    assert_int_equal(oom->cause, OOM_LIVE);
    assert_int_equal(oom->use.capacity, CAPACITY);
    assert_int_equal(oom->use.live, 31 * GIB);
    assert_int_equal(oom->use.live_elsewhere, 30 * GIB);
    assert_contains(oom_finding(sample)->text, "train.py:30 in step of pid 43 has the most");
    assert_lacks(post_mortem_text(sample), "train.py:50");
}

static void a_huge_request_is_its_own_cause(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, 0, "train");
    sample_alloc(sample, 0, BASE, MIB, made_line(sample, 10));
    made_oom(sample, LAYER_HAL, 100 * GIB, made_line(sample, 20));

    assert_int_equal(examine(sample, CAPACITY)->cause, OOM_LIVE);
    assert_contains(oom_finding(sample)->text, "more than the whole device has");
    assert_int_equal(examine(sample, 0)->cause, OOM_LIVE);
    assert_lacks(oom_finding(sample)->text, "train.py:10");
}

static void a_limit_is_not_put_down_to_other_processes(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, 0, "train");
    fill(sample, 4, GIB, made_line(sample, 10));
    made_device_memory(sample, CAPACITY, 8 * GIB);
    made_oom(sample, LAYER_PTA, 0, made_line(sample, 20));

    assert_int_equal(examine(sample, 0)->cause, OOM_LIVE);
    assert_contains(post_mortem_text(sample), "set_per_process_memory_fraction");
}

static void the_pieces_of_a_growing_segment_are_part_of_the_request(void **state)
{
    struct sample *sample = *state;
    uint32_t kept = made_line(sample, 10), asker = made_line(sample, 20);
    struct memory_record piece = {LAYER_HAL, 0, 0, GIB, asker, .form = FORM_HANDLE};

    sample_process(sample, 41, 0, "train");
    fill(sample, 20, 900 * MIB, kept);
    for (uint64_t handle = 1; handle <= 11; handle++)
        sample_create_handle(sample, handle, GIB, asker);
    struct oom_record request = {LAYER_PTA, 0, GIB, true, sample->time, asker};
    sample_call(sample, RECORD_ALLOC_FAILED, piece);
    for (uint64_t handle = 1; handle <= 11; handle++)
        sample_release_handle(sample, handle);
    made_device_memory(sample, CAPACITY, 11 * GIB);
    sample_push(sample, (struct record){RECORD_OOM, .oom = request});

    /* The 2.4 GiB that are idle exceed the last piece, and not the request. */
    const struct post_mortem *oom = examine(sample, CAPACITY);
    assert_int_equal(oom->cause, OOM_LIVE);
    assert_int_equal(oom->use.live, 20 * (900 * MIB));
    assert_contains(oom_finding(sample)->text, "could not get at least 12.0 GiB");
}

static void thousands_of_failures_give_one_finding(void **state)
{
    struct sample *sample = *state;
    uint32_t asker = made_line(sample, 20);
    uint64_t count = MAX_POST_MORTEMS + 500;

    sample_process(sample, 41, 0, "train");
    fill(sample, 31, GIB, made_line(sample, 10));
    for (uint64_t i = 1; i <= count; i++)
        made_oom(sample, LAYER_PTA, GIB + i, asker);

    assert_int_equal(examine(sample, CAPACITY)->request.size, GIB + count);
    array_for_each (finding, &sample->summary->findings)
        assert_int_equal(finding->kind == FINDING_OOM, finding == sample->summary->findings.items);
    assert_int_equal(oom_numbered(sample->summary, 2000)->request.size, GIB + 2000);
    assert_int_equal(oom_numbered(sample->summary, count)->number, count);
    assert_null(oom_numbered(sample->summary, MAX_POST_MORTEMS));
    assert_contains(error_message(), "--from");
    assert_null(oom_numbered(sample->summary, count + 1));
    assert_contains(error_message(), "the capture has 10,500");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(live_tensors_are_judged_as_the_request_failed),
        sample_test(small_blocks_in_large_segments_are_fragmentation),
        sample_test(a_leak_is_blamed_before_idle_memory_and_larger_sites),
        sample_test(a_leak_that_holds_less_than_is_idle_is_not_blamed),
        sample_test(a_pools_cache_starves_another_library),
        sample_test(the_cache_of_a_pool_without_totals_is_unknown),
        sample_test(the_cache_of_a_pool_without_probes_is_unknown),
        sample_test(a_pool_that_was_never_used_has_no_cache),
        sample_test(an_untraced_process_is_unexplained),
        sample_test(older_blocks_are_unexplained),
        sample_test(a_late_attach_needs_the_capacity_to_blame_what_it_saw),
        sample_test(traced_neighbours_on_the_same_device_are_explained),
        sample_test(a_huge_request_is_its_own_cause),
        sample_test(a_limit_is_not_put_down_to_other_processes),
        sample_test(the_pieces_of_a_growing_segment_are_part_of_the_request),
        sample_test(thousands_of_failures_give_one_finding),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
