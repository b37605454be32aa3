#include "json_match.h"
#include "sample_export.h"

#include <stdio.h>

#define CPU_TRACE_PATH "trace/cpu_trace_20260102030405.json"
#define NPU_TRACE_PATH "trace/npu2_trace_20260102030405.json"

static cJSON *exported_trace(const struct sample *sample, const char *path)
{
    char *text = exported(sample, "trace", 0, path);
    cJSON *events = cJSON_ParseWithOpts(text, NULL, true);

    assert_lacks(text, "\033");
    assert_lacks(text, "\xff");
    assert_true(cJSON_IsArray(events));
    free(text);
    return events;
}

/* The pattern is JSON with single quotes, and names only the members that matter. */
static void assert_events(const cJSON *events, int expected, const char *pattern_text)
{
    char text[256];
    int count = 0;

    snprintf(text, sizeof(text), "%s", pattern_text);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    cJSON *pattern = cJSON_Parse(text);
    assert_non_null(pattern);
    for (const cJSON *event = events->child; event; event = event->next)
        count += json_covers(event, pattern);
    cJSON_Delete(pattern);
    if (count != expected)
        fail_msg("%d events match %s, not %d", count, pattern_text, expected);
}

static void a_device_trace_has_every_track(void **state)
{
    push_one_of_each(*state);
    cJSON *npu = exported_trace(*state, NPU_TRACE_PATH);

    assert_events(npu, 2, "{'ph':'C'}");
    assert_events(npu, 1, "{'name':'hal memory','pid':41,'ts':4,'args':{'size':64}}");
    assert_events(npu, 1, "{'name':'hal memory','ts':12,'args':{'size':0}}");
    assert_events(npu, 1, "{'ph':'X','name':'step 1','pid':0,'tid':41,'ts':3,'dur':11}");
    assert_events(npu, 1, "{'ph':'i','name':'mstx_step1_start','args':{'message':'step start'}}");
    assert_events(npu, 1, "{'name':'mstx_step1_end','pid':0,'ts':14,'s':'p'}");
    assert_events(npu, 1,
                  "{'name':'mstx_mark','args':{'message':'=\\'a\\',\\r\\n\\u001b\uFFFD\\\\'}}");
    assert_events(npu, 1, "{'name':'kernel_1','pid':41,'ts':7}");
    assert_events(npu, 1, "{'name':'acl_init'}");
    assert_events(npu, 1, "{'name':'acl_finalize'}");
    assert_events(npu, 1, "{'name':'alloc_failed','args':{'size':99,'status':6}}");
    assert_events(npu, 1, "{'name':'free_failed','ts':10}");
    assert_events(npu, 1, "{'name':'events_lost','args':{'events':5}}");
    assert_events(npu, 1, "{'name':'probe_gap'}");
    assert_events(npu, 1, "{'name':'process_exit','ts':19}");
    assert_events(npu, 1, "{'ph':'M','pid':1,'args':{'name':'leak'}}");
    assert_events(npu, 1, "{'ph':'M','pid':41,'args':{'sort_index':0}}");
    assert_events(npu, 0, "{'ph':'X','pid':1}");
    cJSON_Delete(npu);
}

static void a_trace_has_pools_operators_and_ooms(void **state)
{
    push_every_layer(*state);
    cJSON *npu = exported_trace(*state, "trace/npu0_trace_20260102030405.json");
    cJSON *cpu = exported_trace(*state, CPU_TRACE_PATH);

    assert_events(npu, 1, "{'name':'torch reserved memory','ts':7,'args':{'size':100}}");
    assert_events(npu, 1, "{'name':'torch allocated memory','ts':7,'args':{'size':40}}");
    assert_events(npu, 1, "{'name':'torch reserved memory','ts':17,'args':{'size':36}}");
    assert_events(npu, 1, "{'ph':'X','name':'Linear','cat':'atb','pid':41,'ts':8,'dur':4}");
    assert_events(npu, 1, "{'name':'out_of_memory','ts':12,'args':{'layer':'pta','size':500}}");
    assert_events(npu, 1, "{'name':'custom allocated memory'}");
    assert_events(cpu, 1, "{'ph':'C','name':'memory','ts':20,'args':{'size':8}}");
    cJSON_Delete(npu);
    cJSON_Delete(cpu);
}

static void a_job_that_is_pid_1_keeps_its_own_track(void **state)
{
    sample_process(*state, 1, -1, "job");
    sample_alloc(*state, 2, 0x1000, 64, 0);
    sample_summary(*state, NULL);
    cJSON *events = exported_trace(*state, NPU_TRACE_PATH);

    assert_events(events, 1, "{\"name\":\"process_name\",\"pid\":1}");
    assert_events(events, 1, "{\"name\":\"mem 4096 leak\",\"pid\":2}");
    cJSON_Delete(events);
}

static void the_cpu_trace_has_host_memory(void **state)
{
    push_one_of_each(*state);
    cJSON *cpu = exported_trace(*state, CPU_TRACE_PATH);

    assert_events(cpu, 2, "{'ph':'C'}");
    assert_events(cpu, 1, "{'name':'pin memory','args':{'size':32}}");
    assert_events(cpu, 1, "{'name':'torch cpu memory','args':{'size':8}}");
    assert_events(cpu, 1, "{'name':'kernel_1'}");
    assert_events(cpu, 1, "{'name':'mem 8192 leak','ts':5,'dur':14,'args':{'size':32}}");
    cJSON_Delete(cpu);
}

static void bars_follow_the_vendors_rule_or_are_never_freed(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    for (uint64_t step = 1; step <= 4; step++) {
        sample_range_start(sample, "step start");
        sample_alloc(sample, 2, step, 10, 0);
    }
    for (uint64_t address = 1; address <= 3; address++)
        sample_free(sample, address);
    sample_end(sample);
    sample_summary(sample, NULL);

    cJSON *npu = exported_trace(sample, NPU_TRACE_PATH);
    assert_events(npu, 2, "{'ph':'X','pid':1}");
    assert_events(npu, 1, "{'name':'mem 2 leak','ts':5,'dur':6,'args':{'reason':'freed late'}}");
    assert_events(npu, 1, "{'name':'mem 4 leak','ts':9,'dur':4,'args':{'reason':'never freed'}}");
    assert_events(npu, 4, "{'ph':'X','pid':0}");
    assert_events(npu, 1, "{'name':'step 4','ts':8,'dur':5}");
    cJSON_Delete(npu);
}

struct bar {
    double lane, start, end;
};

static double number_of(const cJSON *event, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(event, key));
}

static void assert_bar_nests(const struct bar *bar, const struct bar *bars, size_t count)
{
    size_t depth = 0;

    for (const struct bar *other = bars; other < bars + count; other++) {
        if (other->lane != bar->lane || other->start > bar->start || other->end <= bar->start)
            continue;
        assert_true(other->end >= bar->end);
        depth++;
    }
    assert_in_range(depth, 1, 50);
}

static void bars_never_overlap_in_part_on_a_lane(void **state)
{
    struct sample *sample = *state;
    ARRAY(struct bar) bars = {0};
    const cJSON *event;
    uint64_t seed = 3;

    for (uint32_t pid = 41; pid <= 42; pid++) {
        sample_process(sample, pid, -1, "job");
        for (int i = 0; i < 1000; i++) {
            uint64_t address = sample_random(&seed) % 200;

            if (i % 10 == 0)
                sample_range_start(sample, "step start");
            sample_free(sample, address);
            sample_alloc(sample, 2, address, 1, 0);
        }
        sample_push(sample, (struct record){RECORD_PROCESS_END});
    }
    sample_summary(sample, NULL);

    cJSON *npu = exported_trace(sample, NPU_TRACE_PATH);
    cJSON_ArrayForEach(event, npu)
    {
        struct bar bar = {number_of(event, "tid"), number_of(event, "ts"),
                          number_of(event, "ts") + number_of(event, "dur")};

        if (number_of(event, "pid") == 1 && cJSON_HasObjectItem(event, "dur"))
            assert_int_equal(array_push(&bars, bar), 0);
    }
    assert_true(bars.count > 1000);
    array_for_each (bar, &bars) {
        assert_bar_nests(bar, bars.items, bars.count);
        assert_true(bar->lane <
                    210); /* about as many as are live at once, since lanes are reused */
    }
    array_free(&bars);
    cJSON_Delete(npu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(a_device_trace_has_every_track),
        sample_test(a_trace_has_pools_operators_and_ooms),
        sample_test(a_job_that_is_pid_1_keeps_its_own_track),
        sample_test(the_cpu_trace_has_host_memory),
        sample_test(bars_follow_the_vendors_rule_or_are_never_freed),
        sample_test(bars_never_overlap_in_part_on_a_lane),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
