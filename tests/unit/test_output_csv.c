#include "sample_export.h"

#define CSV_PATH "dump/leaks_dump_20260102030405.csv"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(the_csv_has_a_row_for_each_call),
        sample_test(the_csv_tells_layers_and_forms_apart),
        sample_test(csv_stacks_follow_the_depth),
        sample_test(an_export_sees_only_what_its_summary_saw),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
