/* What the recorder keeps of the driver's calls: segments, and refusals that await their outcome.
 */
#include "calls/driver.h"
#include "record/driver_state.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SEGMENT (UINT64_C(20) << 20)
#define TENSOR 5000000
#define DEVICE 6
#define THREAD 41

static struct {
    struct journal journal;
    struct decoder decoder;
    struct live_process process;
    struct probe_event event;
    struct catalogue_row row;
    struct driver_state *state;
    struct record ooms[8];
    size_t count;
    uint64_t requests;
} world;

static int keep(void *context, const struct record *record)
{
    (void)context;
    assert_int_equal(record->kind, RECORD_OOM);
    assert_true(world.count < COUNT_OF(world.ooms));
    world.ooms[world.count++] = *record;
    return 0;
}

static int set_up(void **unused)
{
    (void)unused;
    memset(&world, 0, sizeof(world));
    world.journal.sink.push = keep;
    world.decoder.journal = &world.journal;
    world.process.id = 1;
    world.event.tid = THREAD;
    world.state = decode_state(&world.process, FAMILY_DRIVER);
    return !world.state;
}

static int tear_down(void **unused)
{
    (void)unused;
    decode_forget(&world.process);
    return 0;
}

static const struct call *next_call(enum call_family_id family)
{
    static struct call call;

    world.event.time += NS_PER_MS;
    world.row.kind = FIRST_KIND(family);
    call = (struct call){&world.decoder, &world.process, &world.event, &world.row, world.state};
    return &call;
}

/* A request for a segment, which makes four calls if it is refused. */
static void ask(enum asker asker, bool refused)
{
    struct hal_request request = {asker, ++world.requests};
    struct memory_record memory = {LAYER_HAL,
                                   DEVICE,
                                   .size = SEGMENT,
                                   .stack = 7,
                                   .status = refused ? 6 : 0,
                                   .owner_module = HAL_MODULE_APP};

    for (int i = 0; i < (refused ? 4 : 1); i++)
        assert_int_equal(oom_hal_answered(next_call(FAMILY_DRIVER), &memory, refused, request), 0);
}

static void try_three_times(enum asker asker)
{
    ask(asker, true);
    ask(asker, true);
    oom_thread_freed(next_call(FAMILY_DRIVER));
    ask(asker, true);
}

static void ask_what_is_free(void)
{
    assert_int_equal(oom_thread_asked_what_is_free(next_call(FAMILY_DRIVER), DEVICE), 0);
}

static void give_up(uint64_t size)
{
    const struct call *call = next_call(FAMILY_TORCH_NPU);

    assert_int_equal(oom_pool_failed(call, LAYER_PTA, DEVICE_UNKNOWN, size, 0), 0);
}

static size_t ooms_after(uint64_t seconds, bool is_last)
{
    world.event.time += seconds * NS_PER_SECOND;
    assert_int_equal(
        oom_settle(&world.state->oom, &world.journal, &world.process, world.event.time, is_last),
        0);
    return world.count;
}

static void a_pool_that_throws_has_one_oom_each_time(void **unused)
{
    (void)unused;
    for (enum asker asker = ASKER_UNKNOWN; asker <= ASKER_POOL; asker++) {
        try_three_times(asker);
        ask_what_is_free();
        assert_true(oom_driver_refused(next_call(FAMILY_TORCH_NPU)));
        give_up(asker == ASKER_POOL ? TENSOR : 0);
        assert_false(oom_driver_refused(next_call(FAMILY_TORCH_NPU)));
    }
    assert_int_equal(ooms_after(0, true), 2);
    const struct oom_record *first = &world.ooms[0].oom, *second = &world.ooms[1].oom;
    assert_true(first->layer == LAYER_PTA && first->device == DEVICE && first->stack == 7);
    assert_true(first->size == SEGMENT && first->size_is_segment);
    assert_true(second->size == TENSOR && !second->size_is_segment);
}

static void a_pool_whose_throws_are_unseen_has_one_oom_each_time(void **unused)
{
    (void)unused;
    try_three_times(ASKER_POOL);
    try_three_times(ASKER_POOL);
    ask_what_is_free();
    ask(ASKER_POOL, true);
    ask_what_is_free();
    ask(ASKER_POOL, false);
    assert_int_equal(ooms_after(0, true), 3);
}

static void a_pool_may_take_long_to_retry(void **unused)
{
    (void)unused;
    ask(ASKER_POOL, true);
    assert_int_equal(ooms_after(20, false), 0);
    ask(ASKER_POOL, false);
    ask(ASKER_POOL, true);
    assert_int_equal(oom_pool_allocated(next_call(FAMILY_TORCH_NPU)), 0);
    assert_int_equal(ooms_after(0, true), 0);
}

static void a_late_success_is_no_retry(void **unused)
{
    (void)unused;
    ask(ASKER_OTHER, true);
    uint64_t failed_at = world.event.time;
    assert_int_equal(ooms_after(1, false), 0);
    assert_int_equal(ooms_after(2, false), 1);
    ask(ASKER_OTHER, false);
    assert_int_equal(ooms_after(0, true), 1);
    assert_int_equal(world.ooms[0].tid, THREAD);
    assert_int_equal(world.ooms[0].oom.failed_at, failed_at);
}

static void a_pool_does_not_answer_for_others(void **unused)
{
    (void)unused;
    ask(ASKER_OTHER, true);
    assert_false(oom_driver_refused(next_call(FAMILY_TORCH_NPU)));
    assert_int_equal(oom_pool_allocated(next_call(FAMILY_TORCH_NPU)), 0);
    ask(ASKER_POOL, true);
    world.event.tid++;
    ask(ASKER_POOL, false);
    assert_int_equal(oom_pool_allocated(next_call(FAMILY_TORCH_NPU)), 0);
    assert_int_equal(ooms_after(0, true), 2);
}

static void a_pools_own_limit_takes_its_device_from_the_question(void **unused)
{
    (void)unused;
    assert_false(oom_asked_what_is_free(next_call(FAMILY_TORCH_NPU)));
    ask_what_is_free();
    assert_true(oom_asked_what_is_free(next_call(FAMILY_TORCH_NPU)));
    give_up(0);
    assert_int_equal(ooms_after(0, true), 1);
    assert_true(world.ooms[0].oom.device == DEVICE && !world.ooms[0].oom.size_is_segment);
}

static void segments_give_the_device_of_their_own_addresses(void **unused)
{
    struct segments *segments = &world.state->segments;

    (void)unused;
    assert_false(segments_add(segments, 1000, 100, 1) || segments_add(segments, 1100, 100, 2) ||
                 segments_add(segments, 1200, 100, 3));
    assert_int_equal(segments_device_at(&world.process, 999), DEVICE_UNKNOWN);
    assert_int_equal(segments_device_at(&world.process, 1099), 1);
    assert_int_equal(segments_device_at(&world.process, 1100), 2);

    assert_false(segments_add(segments, 1050, 100, 4));
    assert_int_equal(segments_device_at(&world.process, 1000), DEVICE_UNKNOWN);
    assert_int_equal(segments_device_at(&world.process, 1100), 4);
    segments_remove(segments, 1250);
    assert_int_equal(segments_device_at(&world.process, 1250), 3);
    segments_remove(segments, 1200);
    assert_int_equal(segments_device_at(&world.process, 1250), DEVICE_UNKNOWN);
}

static void a_retained_handle_outlasts_one_release(void **unused)
{
    struct segments *segments = &world.state->segments;

    (void)unused;
    assert_false(segments_hold_handle(segments, 8, DEVICE) ||
                 segments_hold_handle(segments, 8, DEVICE_UNKNOWN));
    segments_release_handle(segments, 8);
    assert_int_equal(segments_device_of_handle(segments, 8), DEVICE);
    segments_release_handle(segments, 8);
    assert_int_equal(segments_device_of_handle(segments, 8), DEVICE_UNKNOWN);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pool_that_throws_has_one_oom_each_time),
        TEST(a_pool_whose_throws_are_unseen_has_one_oom_each_time),
        TEST(a_pool_may_take_long_to_retry),
        TEST(a_late_success_is_no_retry),
        TEST(a_pool_does_not_answer_for_others),
        TEST(a_pools_own_limit_takes_its_device_from_the_question),
        TEST(segments_give_the_device_of_their_own_addresses),
        TEST(a_retained_handle_outlasts_one_release),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
