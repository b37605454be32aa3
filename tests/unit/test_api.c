/* What a live workload cannot arrange: lost events, either order of two probes, and set times. */
#include "analysis/api_quantiles.h"
#include "base/sorted.h"
#include "capture/facts.h"
#include "output/view_api.h"
#include "record/api_pairing.h"
#include "sample_capture.h"

#include <inttypes.h>

#define THREAD 7

static const struct api_function forwarder = {"aclrtMemcpy"},
                                 caller_of_impl = {"aclrtMemcpy", .has_exits = true},
                                 impl = {"aclrtMemcpy", .is_impl = true, .has_exits = true},
                                 rt_copy = {"rtMemcpy", .has_exits = true};

static struct {
    struct api_pairing pairing;
    uint32_t losses;
    char log[512]; /* each finished call, as correlation:duration/nested, or how it ended */
    struct api_record last;
} lab;

static int log_call(void *context, uint32_t tid, uint64_t time, const struct api_record *call)
{
    size_t used = strlen(lab.log);

    (void)context;
    assert_int_equal(tid, THREAD);
    lab.last = *call;
    if (call->ending == API_RETURNED)
        snprintf(lab.log + used, sizeof(lab.log) - used, "%" PRIu64 ":%" PRIu64 "/%" PRIu64 " ",
                 call->correlation, time - call->start, call->nested_ns);
    else
        snprintf(lab.log + used, sizeof(lab.log) - used, "%" PRIu64 ":%s ", call->correlation,
                 call->ending == API_END_UNSEEN ? "unseen" : "never");
    return 0;
}

static int set_up(void **state)
{
    (void)state;
    memset(&lab, 0, sizeof(lab));
    lab.pairing.finished = log_call;
    api_pairing_init(&lab.pairing);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    api_pairing_free(&lab.pairing);
    return 0;
}

static void enter(const struct api_function *function, uint64_t time, uint64_t sp)
{
    struct api_entry entry = {
        function, {.category = API_COPY, .start = time}, sp, 0x1234, lab.losses, true};

    assert_int_equal(api_pairing_enter(&lab.pairing, THREAD, &entry), 0);
}

static void leave(uint64_t time, uint64_t sp)
{
    assert_int_equal(
        api_pairing_exit(&lab.pairing, THREAD, &(struct api_exit){time, sp, 0, lab.losses}), 0);
}

static void a_forwarder_and_its_impl_are_one_call(void **state)
{
    (void)state;
    enter(&forwarder, 10, 900);
    enter(&impl, 12, 900);
    enter(&rt_copy, 20, 800);
    leave(25, 800);
    leave(32, 900);
    enter(&caller_of_impl, 40, 900);
    enter(&impl, 42, 850);
    leave(45, 850);
    leave(50, 900);
    assert_string_equal(lab.log, "2:5/0 1:20/5 3:10/0 ");
}

static void an_acl_call_that_jumps_to_rt_moves_its_bytes_once(void **state)
{
    (void)state;
    enter(&forwarder, 10, 900);
    enter(&rt_copy, 12, 900);
    leave(20, 900);
    assert_string_equal(lab.log, "1:unseen 2:8/0 ");
    assert_true(lab.last.repeats_parent);
    assert_int_equal(lab.last.parent, 0);
}

static void an_exit_after_a_loss_may_be_another_calls(void **state)
{
    (void)state;
    enter(&rt_copy, 10, 900);
    lab.losses += 2;
    leave(5000, 900);
    enter(&rt_copy, 6000, 900);
    lab.losses++;
    enter(&rt_copy, 7000, 900);
    enter(&rt_copy, 8000, 900);
    leave(8001, 900);
    leave(8002, 900);
    assert_string_equal(lab.log, "1:unseen 2:unseen 3:never 4:1/0 ");
}

static void a_launch_finds_its_call_whichever_probe_runs_first(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 6; round++) {
        bool is_first = round % 3;

        if (!is_first)
            enter(&rt_copy, 10, 900);
        assert_int_equal(api_pairing_claim(&lab.pairing, THREAD, rt_copy.name, false), round);
        if (is_first)
            enter(&rt_copy, 10, 900);
        assert_int_equal(api_pairing_claim(&lab.pairing, THREAD, rt_copy.name, true), round);
        leave(20, 900);
        assert_int_equal(api_pairing_claim(&lab.pairing, THREAD, rt_copy.name, true), round);
        assert_int_equal(lab.last.correlation, round);
    }
}

static void quantiles_are_within_their_stated_error(void **state)
{
    uint64_t values[1000], seed = 1;
    struct api_quantiles quantiles;

    (void)state;
    api_quantiles_init(&quantiles);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = sample_random(&seed) >> (2 + i % 62);
        assert_int_equal(api_quantiles_add(&quantiles, 1, values[i]), 0);
    }
    qsort(values, COUNT_OF(values), sizeof(*values), compare_uint64);
    struct api_series series = {1, COUNT_OF(values), values[0], values[COUNT_OF(values) - 1]};
    for (unsigned percent = 1; percent <= 100; percent++) {
        uint64_t exact = values[percent * 10 - 1],
                 error = exact / (100 / API_QUANTILE_ERROR_PERCENT);
        assert_in_range(api_quantile(&quantiles, &series, percent), exact - error, exact + error);
    }
    api_quantiles_free(&quantiles);
}

static void push_call(struct sample *sample, uint32_t name, enum api_category category,
                      uint64_t before_ms, uint64_t ms)
{
    uint64_t start = sample->time + before_ms * NS_PER_MS;

    sample->time = start + ms * NS_PER_MS;
    sample_push(sample, (struct record){RECORD_API_CALL, .api = {name, category, .start = start}});
}

static void assert_verdict(struct sample *sample, const char *part)
{
    struct api_stats stats;

    assert_int_equal(api_stats_build(sample_summary(sample, NULL), API_BY_NAME, &stats), 0);
    assert_contains(api_verdict_sentence(&stats).text, part);
    api_stats_free(&stats);
}

static void the_verdict_is_of_the_rank_that_waits_least(void **state)
{
    struct sample *sample = *state;

    sample_push(sample, (struct record){RECORD_FACT, .fact = {FACT_API, API_USUAL}});
    sample_push(sample, (struct record){RECORD_NAME, .name = {1, "launch"}});
    sample_push(sample, (struct record){RECORD_NAME, .name = {2, "wait"}});
    sample_process(sample, 9, -1, "launcher");
    push_call(sample, 1, API_LAUNCH, 0, 1);
    sample_process(sample, 10, 0, "rank");
    push_call(sample, 1, API_LAUNCH, 0, 100);
    push_call(sample, 2, API_SYNC, 200, 700);
    sample_process(sample, 11, 1, "rank");
    push_call(sample, 1, API_LAUNCH, 0, 100);
    push_call(sample, 2, API_SYNC, 850, 50);
    sample_end(sample);
    assert_verdict(sample,
                   "outside the timed calls: over 1.0 s, process 11 waits for the device "
                   "for 5% (most in wait) and works in timed calls for 10% (most in launch)");
}

#define pairing_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        pairing_test(a_forwarder_and_its_impl_are_one_call),
        pairing_test(an_acl_call_that_jumps_to_rt_moves_its_bytes_once),
        pairing_test(an_exit_after_a_loss_may_be_another_calls),
        pairing_test(a_launch_finds_its_call_whichever_probe_runs_first),
        cmocka_unit_test(quantiles_are_within_their_stated_error),
        sample_test(the_verdict_is_of_the_rank_that_waits_least),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
