#include "output/export.h"
#include "sample_memory.h"
#include "scratch_folder.h"

#include <cjson/cJSON.h>

#define CSV_PATH "dump/leaks_dump_20260102030405.csv"
#define CPU_TRACE_PATH "trace/cpu_trace_20260102030405.json"
#define NPU_TRACE_PATH "trace/npu2_trace_20260102030405.json"
#define HOSTILE "=\"a\",\r\n\033\xff\\"

/* Exports the sample's latest summary and gives the text of one of the files, to be freed. */
static char *exported(const struct sample *sample, const char *format_name, uint32_t c_depth,
                      const char *path)
{
    const struct export_format *format = export_format_by_name(format_name);
    struct export_written written = {0};
    struct folder scratch;
    size_t listed = 0;

    scratch_open(&scratch);
    assert_false(export_exists(format, &scratch, SAMPLE_STAMP));
    struct export_request request = {sample->summary, &scratch, SAMPLE_STAMP, c_depth};
    assert_int_equal(export_write(format, &request, &written), 0);
    assert_true(export_exists(format, &scratch, SAMPLE_STAMP));
    array_for_each (written_path, &written.paths)
        listed += !strcmp(written_path->text, path);
    assert_int_equal(listed, 1);
    char *text = scratch_read(&scratch, path);
    array_free(&written.paths);
    scratch_remove(&scratch);
    return text;
}

static void push_one_of_each(struct sample *sample)
{
    sample_process(sample, 41, -1, HOSTILE);
    sample_push(sample, (struct record){RECORD_RUNTIME_INIT}); /* at 2 microseconds */
    sample_range_start(sample, "step start");
    sample_alloc(sample, 2, 0x1000, 64, 0);
    sample_alloc(sample, DEVICE_HOST, 0x2000, 32, 0);
    sample_push(sample,
                (struct record){RECORD_ALLOC, .memory = {LAYER_TORCH_CPU, DEVICE_HOST, 0x1000, 8}});
    sample_push(sample, (struct record){RECORD_LAUNCH, .launch = {0xa, 0xb, 8, "Add"}});
    sample_push(sample, (struct record){RECORD_MARK, .mark = {HOSTILE}});
    sample_free(sample, 0x1000);
    sample_free_failed(sample, 0x1000); /* at 10 */
    sample_push(sample, (struct record){RECORD_ALLOC_FAILED,
                                        .memory = {.device = 2, .size = 99, .status = 6}});
    sample_free(sample, 0x1000);
    sample_free(sample, 0x9000);
    sample_range_end(sample);
    sample_range_end(sample);
    sample_push(sample, (struct record){RECORD_RUNTIME_FINALIZE});
    sample_push(sample, (struct record){RECORD_LOSS, .loss = {5, 1000}});
    sample_push(sample, (struct record){RECORD_GAP, .gap = {41, sample_module(sample, HOSTILE)}});
    sample_push(sample, (struct record){RECORD_PROCESS_END}); /* at 19 */
    sample_summary(sample, NULL);
}

static void the_csv_has_a_row_for_each_call(void **state)
{
    push_one_of_each(*state);
    char *csv = exported(*state, "csv", 0, CSV_PATH);
    assert_string_equal(
        csv,
        "ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr,"
        "Call Stack(Python),Call Stack(C)\r\n"
        "1,SYSTEM,ACL_INIT,N/A,1700000000000002000,41,41,2,N/A,,,\r\n"
        "2,MSTX,Range_start,\"step start\",1700000000000003000,41,41,2,N/A,,,\r\n"
        "3,MALLOC,HAL,N/A,1700000000000004000,41,41,2,0x0000000000001000,\"{allocation_id:1,"
        "addr:0x0000000000001000,size:64,owner:CANN@APP,page_type:huge,alloc_type:alloc}\",,\r\n"
        "4,MALLOC,HOST_PINNED,N/A,1700000000000005000,41,41,cpu,0x0000000000002000,"
        "\"{allocation_id:2,addr:0x0000000000002000,size:32,pinned:true,owner:CANN@APP}\",,\r\n"
        "5,MALLOC,TORCH_CPU,N/A,1700000000000006000,41,41,cpu,0x0000000000001000,"
        "\"{allocation_id:3,addr:0x0000000000001000,size:8}\",,\r\n"
        "6,KERNEL_LAUNCH,KERNEL_LAUNCH,\"Add\",1700000000000007000,41,41,2,N/A,"
        "\"{stream:0x000000000000000b,handle:0x000000000000000a,blocks:8}\",,\r\n"
        "7,MSTX,Mark,\"'=\"\"a\"\",\\x0d\\x0a\\x1b\uFFFD\\\",1700000000000008000,41,41,2,N/A,,,\r\n"
        "8,SYSTEM,FREE_FAILED,N/A,1700000000000010000,41,41,2,N/A,"
        "\"{type:HAL,addr:0x0000000000001000,status:17}\",,\r\n"
        "9,SYSTEM,ALLOC_FAILED,N/A,1700000000000011000,41,41,2,N/A,"
        "\"{type:HAL,size:99,status:6}\",,\r\n"
        "10,FREE,HAL,N/A,1700000000000012000,41,41,2,0x0000000000001000,"
        "\"{allocation_id:1,addr:0x0000000000001000,size:64}\",,\r\n"
        "11,FREE,HAL,N/A,1700000000000013000,41,41,N/A,0x0000000000009000,"
        "\"{addr:0x0000000000009000}\",,\r\n"
        "12,MSTX,Range_end,\"Range end from id 1\",1700000000000014000,41,41,2,N/A,,,\r\n"
        "13,SYSTEM,ACL_FINI,N/A,1700000000000016000,41,41,2,N/A,,,\r\n"
        "14,SYSTEM,INCOMPLETE,N/A,1700000000000019000,41,41,N/A,N/A,\"{lost_events:5}\",,\r\n");
    free(csv);
}

#define AT_16 "0x0000000000000010"

static void push_every_layer(struct sample *sample)
{
    static const char *const names[] = {"a,size:\"1", "Linear", "[2,3,]"};
    struct operator_record op = {OPERATOR_ATB, 2, 16, 8};

    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        sample_push(sample, (struct record){RECORD_NAME, .name = {i + 1, names[i]}});
    sample_process(sample, 41, -1, "job");
    sample_call(sample, RECORD_ALLOC, /* at 5 microseconds */
                (struct memory_record){LAYER_HAL, 0, 7, 64, .owner_module = 3, .form = FORM_HANDLE,
                                       .api = 1, .requested = 60});
    sample_virtual(sample, VIRTUAL_MAP, 16, 64, 7);
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 16, 8, TOTALS(40, 100));
    sample_push(sample, (struct record){RECORD_OPERATOR_START, .op = op});
    sample_push(sample, (struct record){RECORD_ACCESS,
                                        .access = {ACCESS_READ, false, 16, 8, 2, .shape = 3}});
    sample_push(sample,
                (struct record){RECORD_ACCESS, .access = {.inferred = true, .address = 17}});
    sample_push(sample,
                (struct record){RECORD_ACCESS, .access = {.inferred = true, .address = 0xbad}});
    sample_push(sample, (struct record){RECORD_OPERATOR_END, .op = op}); /* at 12 */
    sample_push(sample,
                (struct record){RECORD_OOM, .oom = {LAYER_PTA, 0, 500, .failed_at = 12000}});
    sample_push(sample, (struct record){RECORD_DEVICE_MEMORY, .device_memory = {0, 900, 300}});
    sample_pool_call(sample, RECORD_FREE, LAYER_PTA, 16, 0, TOTALS(32, 100));
    sample_release_handle(sample, 7);
    sample_virtual(sample, VIRTUAL_UNMAP, 16, 0, 0); /* at 17 */
    sample_pool_call(sample, RECORD_ALLOC, LAYER_CUSTOM, 16, 8, NO_TOTALS);
    sample_pages(sample, RECORD_ALLOC, 8, 24);
    sample_pages(sample, RECORD_FREE, 16, 100);
    sample_push(sample, (struct record){RECORD_SYSTEM_SAMPLE});
    sample_summary(sample, NULL);
}

static void the_csv_tells_layers_and_forms_apart(void **state)
{
    static const char *const parts[] = {
        "size:64,owner:CANN@HCCL,page_type:normal,alloc_type:create,api:a,size\\x3a\"\"1,requested:"
        "60}",
        "{addr:" AT_16 ",size:64,handle:0x0000000000000007}",
        "3,MALLOC,PTA,N/A,",
        "{allocation_id:2,addr:" AT_16 ",size:8,total:100,used:40}",
        "4,OP_LAUNCH,ATB_START,\"Linear\",",
        "{workspace_ptr:" AT_16 ",workspace_size:8}",
        "5,ACCESS,READ,\"Linear\",",
        "size:8,type:PTA,shape:[2,3,]}",
        AT_16 ",\"{allocation_id:2,addr:0x0000000000000011,type:PTA,inferred:true}",
        "7,OP_LAUNCH,ATB_END,",
        "8,OOM_DETAIL,OOM_TRIGGER,",
        "{req_size:500,type:PTA}",
        "{reserved:100,max_reserved:100,allocated:40,total:900,free:300}",
        "12,FREE,HAL,N/A,1700000000000017000,41,41,0,0x0000000000000007,",
        "size:64,alloc_type:create}",
        "13,MALLOC,CUSTOM,",
        "size:8,used:8,totals:counted}",
        "15,FREE,HOST,",
        "cpu," AT_16 ",\"{allocation_id:4,addr:" AT_16 ",size:16,used:8,alloc_type:mmap}",
    };

    push_every_layer(*state);
    char *csv = exported(*state, "csv", 0, CSV_PATH);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(csv, parts[i]);
    free(csv);
}

static void csv_stacks_follow_the_depth(void **state)
{
    struct sample *sample = *state;
    uint32_t module = sample_module(sample, "/lib/a.so");
    uint32_t frames[] = {
        sample_frame(sample, module, 0x100, "operator\"\" _x", "a.c", 1),
        sample_frame(sample, module, 0x200, NULL, NULL, 0),
        sample_frame(sample, 0, 0x300, NULL, NULL, 0),
        0,
    };

    sample_process(sample, 41, -1, "job");
    sample_push(sample, (struct record){RECORD_MAPPING, .mapping = {module, .bias = 0x7000}});
    sample_alloc(sample, 0, 1, 1, sample_stack(sample, true, frames));
    sample_summary(sample, NULL);

    char *whole = exported(sample, "csv", 50, CSV_PATH),
         *top = exported(sample, "csv", 1, CSV_PATH);
    char *none = exported(sample, "csv", 0, CSV_PATH);
    assert_contains(whole, "}\",,\"/lib/a.so(operator\"\"\"\" _x+0x12) [0x7100]\n"
                           "/lib/a.so(+0x200) [0x7200]\n[0x300]\n[stack cut off]\n\"\r\n");
    assert_contains(top, "[0x7100]\n\"\r\n");
    assert_lacks(none, "a.so");
    free(whole);
    free(top);
    free(none);
}

static void an_export_sees_only_what_its_summary_saw(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "on a hidden device");
    sample_free(sample, 0xdead);
    sample_alloc(sample, 1, 0xdead, 1, 0);
    sample_process(sample, 42, -1, "job");
    sample_alloc(sample, 0, 0xbeef, 1, 0);
    sample_summary(sample, &(struct filter){.devices = {.restricted = true, .numbered = {1}}});
    sample_free(sample, 0xbeef);
    assert_int_equal(capture_writer_flush(sample->writer), 0);

    char *csv = exported(sample, "csv", 0, CSV_PATH);
    assert_int_equal(sample->summary->totals.events, 1);
    assert_contains(csv, "beef");
    assert_lacks(csv, "dead");
    assert_lacks(csv, "FREE");
    free(csv);
}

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

static bool is_part_of(const cJSON *pattern, const cJSON *value)
{
    const cJSON *member;

    if (!cJSON_IsObject(pattern))
        return cJSON_Compare(pattern, value, true);
    cJSON_ArrayForEach(member, pattern) if (!is_part_of(member,
                                                        cJSON_GetObjectItemCaseSensitive(
                                                            value, member->string))) return false;
    return true;
}

/* The pattern is JSON with single quotes, and names only the members that matter. */
static void assert_events(const cJSON *events, int expected, const char *pattern_text)
{
    char text[256];
    const cJSON *event;
    int count = 0;

    snprintf(text, sizeof(text), "%s", pattern_text);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    cJSON *pattern = cJSON_Parse(text);
    assert_non_null(pattern);
    cJSON_ArrayForEach(event, events) count += is_part_of(pattern, event);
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
        sample_test(the_csv_has_a_row_for_each_call),
        sample_test(the_csv_tells_layers_and_forms_apart),
        sample_test(a_trace_has_pools_operators_and_ooms),
        sample_test(csv_stacks_follow_the_depth),
        sample_test(an_export_sees_only_what_its_summary_saw),
        sample_test(a_device_trace_has_every_track),
        sample_test(a_job_that_is_pid_1_keeps_its_own_track),
        sample_test(the_cpu_trace_has_host_memory),
        sample_test(bars_follow_the_vendors_rule_or_are_never_freed),
        sample_test(bars_never_overlap_in_part_on_a_lane),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
