/* What torch_npu's records mean, wherever in their stream a recording begins. */
#include "record/pool_records.h"
#include "record/user_devices.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define BLOCK INT64_C(512)
#define SEGMENT INT64_C(2097152)
#define NONE 0

/* The two tags, the size, the allocated, reserved and active totals, and what must come of it. */
struct step {
    uint8_t tags[2];
    int64_t size, allocated, reserved, active;
    int kind;
    enum layer layer;
    bool awaits_stream, follows_gap, implausible;
};

static struct pool_usage usage_of(const struct step *step)
{
    return (struct pool_usage){20,
                               1,
                               {step->tags[0], step->tags[1]},
                               0x1000,
                               step->size,
                               step->allocated,
                               step->reserved,
                               step->active};
}

static void check(const struct step *steps, size_t count)
{
    struct pool_records records = {0};

    for (const struct step *step = steps; step < steps + count; step++) {
        struct pool_usage usage = usage_of(step);
        struct pool_reading reading;

        assert_int_equal(pool_records_read(&records, &usage, &reading), 0);
        assert_int_equal(reading.plausible, !step->implausible);
        assert_int_equal(reading.record.kind, step->kind);
        assert_int_equal(reading.follows_gap, step->follows_gap);
        if (!step->kind)
            continue;
        assert_int_equal(reading.record.memory.layer, step->layer);
        assert_int_equal(reading.record.memory.awaits_stream, step->awaits_stream);
        assert_int_equal(reading.record.memory.totals.allocated, step->allocated);
    }
    pool_records_free(&records);
}

#define CHECK(...)                                                                                 \
    check((const struct step[]){__VA_ARGS__}, COUNT_OF(((const struct step[]){__VA_ARGS__})))

static void a_free_is_counted_once_and_waits_only_for_a_stream(void **state)
{
    (void)state;
    CHECK({{0, 0}, BLOCK, BLOCK, SEGMENT, BLOCK, RECORD_ALLOC, LAYER_PTA},
          {{0, 2}, -BLOCK, 0, SEGMENT, 0, NONE},
          {{0, 1}, -BLOCK, 0, SEGMENT, 0, RECORD_FREE, LAYER_PTA},
          {{0, 0}, BLOCK, BLOCK, SEGMENT, BLOCK, RECORD_ALLOC, LAYER_PTA},
          {{0, 1}, -BLOCK, 0, SEGMENT, BLOCK, RECORD_FREE, LAYER_PTA, .awaits_stream = true},
          {{0, 2}, -BLOCK, 0, SEGMENT, 0, RECORD_REUSABLE, LAYER_PTA});
}

static void the_first_release_has_rubbish_for_the_caller(void **state)
{
    (void)state;
    CHECK({{0, 0xa7}, BLOCK, BLOCK, SEGMENT, BLOCK, RECORD_ALLOC, LAYER_PTA},
          {{2, 0x01}, -BLOCK, 0, SEGMENT, 0, NONE},
          {{1, 0xff}, -BLOCK, 0, SEGMENT, 0, RECORD_FREE, LAYER_PTA});
}

static void tags_that_fit_both_layouts_are_told_apart_by_the_totals(void **state)
{
    (void)state;
    CHECK({{1, 1}, -BLOCK, 0, SEGMENT, BLOCK, RECORD_FREE, LAYER_PTA, .awaits_stream = true});
    CHECK({{1, 1}, -SEGMENT, 0, SEGMENT, 0, NONE},
          {{1, 0}, SEGMENT, SEGMENT, SEGMENT, SEGMENT, RECORD_ALLOC, LAYER_PTA_WORKSPACE});
}

static void a_workspaces_growth_and_release_are_no_uses(void **state)
{
    (void)state;
    CHECK({{1, 0}, SEGMENT, 0, SEGMENT, 0, NONE},
          {{1, 0}, SEGMENT, SEGMENT, SEGMENT, SEGMENT, RECORD_ALLOC, LAYER_PTA_WORKSPACE},
          {{1, 1}, -SEGMENT, 0, SEGMENT, 0, RECORD_FREE, LAYER_PTA_WORKSPACE},
          {{1, 1}, -SEGMENT, 0, 0, 0, NONE});
}

static void an_old_workspace_has_only_one_total(void **state)
{
    (void)state;
    CHECK({{0, 0}, SEGMENT, SEGMENT, 0, 0, RECORD_ALLOC, LAYER_PTA_WORKSPACE},
          {{0, 0}, BLOCK, BLOCK, SEGMENT, BLOCK, RECORD_ALLOC, LAYER_PTA},
          {{1, 0}, -SEGMENT, 0, 0, 0, RECORD_FREE, LAYER_PTA_WORKSPACE});
}

static void a_missed_call_shows_in_the_total(void **state)
{
    (void)state;
    CHECK({{0, 0}, BLOCK, BLOCK, SEGMENT, BLOCK, RECORD_ALLOC, LAYER_PTA},
          {{0, 0}, BLOCK, BLOCK, SEGMENT, BLOCK, RECORD_ALLOC, LAYER_PTA, .follows_gap = true},
          {{0, 0}, BLOCK, 2 * BLOCK, SEGMENT, 2 * BLOCK, RECORD_ALLOC, LAYER_PTA});
}

static void what_cannot_be_true_is_refused(void **state)
{
    (void)state;
    CHECK({{0, 0}, 0, BLOCK, SEGMENT, BLOCK, .implausible = true},
          {{0, 0}, -BLOCK, 0, SEGMENT, 0, .implausible = true},
          {{0, 3}, -BLOCK, 0, SEGMENT, 0, .implausible = true},
          {{2, 0}, BLOCK, BLOCK, SEGMENT, BLOCK, .implausible = true},
          {{0, 1}, INT64_MIN, 0, SEGMENT, 0, .implausible = true},
          {{0, 0}, BLOCK, 0, SEGMENT, 0, .implausible = true},
          {{0, 0}, BLOCK, 2 * SEGMENT, SEGMENT, 2 * SEGMENT, .implausible = true},
          {{0, 2}, -BLOCK, 0, SEGMENT, 0, NONE},
          {{2, 0}, -BLOCK, 0, SEGMENT, 0, .implausible = true}); /* of the other layout */
}

static void visible_devices_end_at_the_first_bad_item(void **state)
{
    (void)state;
    assert_int_equal(visible_device("", 3), 3);
    assert_int_equal(visible_device("4,6", 1), 6);
    assert_int_equal(visible_device("4,6", 2), DEVICE_UNKNOWN);
    assert_int_equal(visible_device("4,4,5", 1), DEVICE_UNKNOWN);
    assert_int_equal(visible_device("4,x,5", 1), DEVICE_UNKNOWN);
    assert_int_equal(visible_device("99999", 0), DEVICE_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_is_counted_once_and_waits_only_for_a_stream),
        cmocka_unit_test(the_first_release_has_rubbish_for_the_caller),
        cmocka_unit_test(tags_that_fit_both_layouts_are_told_apart_by_the_totals),
        cmocka_unit_test(a_workspaces_growth_and_release_are_no_uses),
        cmocka_unit_test(an_old_workspace_has_only_one_total),
        cmocka_unit_test(a_missed_call_shows_in_the_total),
        cmocka_unit_test(what_cannot_be_true_is_refused),
        cmocka_unit_test(visible_devices_end_at_the_first_bad_item),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
