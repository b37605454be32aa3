/* Python frames, samples and labels in every output. */
#include "output/export.h"
#include "output/summary_json.h"
#include "output/terminal.h"
#include "sample_capture.h"
#include "scratch_folder.h"

#define TORCH "/env/lib/python3.11/site-packages/torch/linear.py"
#define STAMPED(stem, extension) stem "_20260102030405." extension

static char output[1 << 16];

static const char *report(struct sample *sample, bool full_stacks)
{
    FILE *out = fmemopen(output, sizeof(output), "w");
    struct terminal_options options = {.full_stacks = full_stacks};

    assert_int_equal(terminal_report(out, sample_summary(sample, NULL), &options), 0);
    fclose(out);
    return output;
}

static const char *summary_text(struct sample *sample)
{
    FILE *out = fmemopen(output, sizeof(output), "w");

    assert_int_equal(summary_json_write(out, sample_summary(sample, NULL)), 0);
    fclose(out);
    return output;
}

/* Of the sample's latest summary. */
static const char *exported(struct sample *sample, const char *format_name, const char *path,
                            size_t file_count)
{
    const struct export_format *format = export_format_by_name(format_name);
    struct export_written written = {0};
    struct folder scratch;

    scratch_open(&scratch);
    struct export_request request = {sample->summary, &scratch, SAMPLE_STAMP, 1, 2};
    assert_int_equal(export_write(format, &request, &written), 0);
    assert_true(export_exists(format, &scratch, SAMPLE_STAMP));
    assert_false(export_exists(format, &scratch, SAMPLE_STAMP + 1));
    assert_int_equal(written.paths.count, file_count);
    char *text = scratch_read(&scratch, path);
    snprintf(output, sizeof(output), "%s", text);
    free(text);
    array_free(&written.paths);
    scratch_remove(&scratch);
    return output;
}

static void allocate_tensor(struct sample *sample, uint64_t size, const char *kernel,
                            uint32_t entry_line)
{
    uint32_t torch = sample_module(sample, "/t/libtorch_cpu.so");
    uint32_t recursion = sample_python_frame(sample, "Block.forward", "/w/train.py", 20);
    uint32_t frames[] = {
        sample_frame(sample, sample_module(sample, "/t/libc10.so"), 1, NULL, NULL, 0),
        sample_frame(sample, torch, 2, "at::_ops::empty_strided::call(long)", NULL, 0),
        sample_frame(sample, torch, size, kernel, NULL, 0),
        sample_frame(sample, torch, 4, "at::_ops::linear::call(long)", NULL, 0),
        sample_python_frame(sample, "Linear.forward", TORCH, 125),
        sample_python_frame(sample, "wraps", "/usr/lib/python3.11/functools.py", 3),
        sample_python_frame(sample, "Leaf.forward", "/w/train.py", 88),
        recursion,
        recursion,
        sample_python_frame(sample, "<module>", "/w/train.py", entry_line),
        sample_python_frame(sample, "_run_code", "<frozen runpy>", 5),
        sample_frame(sample, sample_module(sample, "/bin/python"), 5, "main", NULL, 0),
        0,
    };
    struct memory_record call = {LAYER_TORCH_CPU, DEVICE_HOST, sample->time, size,
                                 sample_python_stack(sample, PYTHON_WHOLE, frames)};

    sample_push(sample, (struct record){RECORD_ALLOC, .memory = call});
}

static void sites_are_ranked_by_the_users_line(void **state)
{
    sample_process(*state, 41, -1, "python");
    allocate_tensor(*state, 500, "at::native::addmm()", 99);
    allocate_tensor(*state, 400, "at::native::addmm()", 100);
    allocate_tensor(*state, 300, "at::native::clone()", 100);

    assert_contains(
        report(*state, false),
        "  1. 700 B in 2 blocks  (pid 41, host, torch_cpu, 2 stacks)  unknown\n"
        "     train.py:88 in Leaf.forward  via aten::linear\n"
        "      in at::native::addmm (libtorch_cpu.so) <- linear.py:125 in Linear.forward\n"
        "      <- train.py:20 in Block.forward <- train.py:100 in <module>\n"
        "  2. 500 B in 1 block  (pid 41, host, torch_cpu)  unknown\n");
    assert_contains(report(*state, true),
                    "libtorch_cpu.so+0x4\n       " TORCH ":125 in Linear.forward\n");
    assert_int_equal(sample_summary(*state, NULL)->sites.count, 3);
}

static void native_stacks_skip_the_dispatcher_and_say_why_they_have_no_python(void **state)
{
    struct sample *sample = *state;
    uint32_t torch = sample_module(sample, "/t/libtorch_cpu.so");
    uint32_t frames[] = {
        sample_frame(sample, sample_module(sample, "/c/libacl_rt_impl.so"), 1, "aclrtMallocImpl",
                     NULL, 0),
        sample_frame(sample, torch, 2, "at::native::mm()", NULL, 0),
        sample_frame(sample, torch, 3, "c10::impl::wrap_kernel_functor_unboxed_<int>::call()", NULL,
                     0),
        sample_frame(sample, torch, 4, "at::_ops::mm::redispatch()", NULL, 0),
        sample_frame(sample, torch, 5, "torch::autograd::VariableType::mm()", NULL, 0),
        sample_frame(sample, torch, 6, "MmBackward0::apply()", NULL, 0),
        0,
    };

    sample_process(sample, 41, -1, "python");
    sample_alloc(sample, 0, 1, 2, sample_python_stack(sample, PYTHON_ABSENT, frames));
    sample_alloc(sample, 0, 2, 1, sample_python_stack(sample, PYTHON_LOST, frames));

    assert_contains(report(sample, false), "via aclrtMalloc  (no Python on this thread)\n"
                                           "      <- MmBackward0::apply (libtorch_cpu.so)\n");
    assert_contains(output, "(Python frames lost)");
    assert_contains(summary_text(sample), "\"stacks\": 1}");
    assert_contains(output, "\"python_status\":\"absent\"");
    assert_contains(output, "\"python\":[]");
    assert_contains(output, "\"python\":null");
    assert_contains(exported(sample, "csv", STAMPED("dump/leaks_dump", "csv"), 1),
                    "}\",\"NA\",\"/c/");
}

static void the_summary_and_the_csv_keep_the_two_stacks_apart(void **state)
{
    sample_process(*state, 41, -1, "python");
    sample_label_start(*state, "forward", 0);
    allocate_tensor(*state, 8, "addmm", 99);
    allocate_tensor(*state, 8, "addmm", 100);
    allocate_tensor(*state, 8, "addmm", 100);
    sample_label_end(*state);

    assert_contains(summary_text(*state),
                    "\"offset\":\"0x4\",\"inlined\":false},{\"function\":\"main\"");
    assert_contains(output, "\"python\":[{\"function\":\"Linear.forward\",\"file\":\"" TORCH
                            "\",\"line\":125},");
    const struct listed_site *sites = ((struct sample *)*state)->summary->sites.items;
    assert_int_not_equal(sites[0].id, sites[1].id);
    assert_int_equal(sites[1].id, sites[2].id);

    assert_contains(exported(*state, "csv", STAMPED("dump/leaks_dump", "csv"), 1),
                    "}\",\"" TORCH
                    "(125): Linear.forward\n/usr/lib/python3.11/functools.py(3): wraps\n\","
                    "\"/t/libc10.so(+0x1) [0x1]\n\"\r\n");
    assert_lacks(output, "MSTX");
    assert_contains(exported(*state, "trace", STAMPED("trace/cpu_trace", "json"), 1),
                    "{\"ph\":\"X\",\"name\":\"forward\",\"pid\":41,\"tid\":41,\"ts\":2,\"dur\":4}");
    assert_lacks(output, "mstx_range");
}

static uint32_t stack_in(struct sample *sample, const char *function, uint32_t line,
                         uint32_t caller_line)
{
    return sample_python_stack(
        sample, PYTHON_WHOLE,
        (uint32_t[]){sample_python_frame(sample, function, "a.py", line),
                     sample_python_frame(sample, "main", "a,b.py", caller_line), 0});
}

static void a_span_lasts_while_its_callers_stay_on_their_lines(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "python");
    sample_python_sample(sample, stack_in(sample, "nap", 2, 10)); /* at 2 microseconds */
    sample_python_sample(sample, stack_in(sample, "nap", 3, 10));
    sample_python_sample(sample, stack_in(sample, "nap", 3, 11));
    sample_range_start(sample, "step start");
    sample_range_end(sample);
    sample_python_sample(sample, stack_in(sample, "work", 3, 11));
    sample_end(sample);
    sample_summary(sample, NULL);

    assert_string_equal(exported(sample, "python-trace", STAMPED("dump/python_trace_41", "csv"), 1),
                        "FuncInfo,StartTime(ns),EndTime(ns),Thread Id,Process Id\r\n"
                        "a.py(1): nap,1700000000000002000,1700000000000004000,41,41\r\n"
                        "a.py(1): nap,1700000000000004000,1700000000000007000,41,41\r\n"
                        "a.py(1): work,1700000000000007000,N/A,41,41\r\n"
                        "\"a,b.py(1): main\",1700000000000002000,N/A,41,41\r\n");
    assert_contains(exported(sample, "trace", STAMPED("trace/cpu_trace", "json"), 1),
                    "\"name\":\"a.py(1): nap\",\"pid\":2,\"tid\":41,\"ts\":4,\"dur\":3,");

    sample_summary(sample, &(struct filter){.steps.spans = {&(struct step_span){1, 1}, 1}});
    assert_contains(exported(sample, "python-trace", STAMPED("dump/python_trace_41", "csv"), 1),
                    "Id\r\na.py(1): nap,1700000000000004000,1700000000000007000,41,41\r\n\"a,b.py");
}

static void each_of_many_threads_gets_its_file(void **state)
{
    struct sample *sample = *state;
    uint32_t stack = stack_in(sample, "work", 2, 10);

    sample_process(sample, 41, -1, "python");
    for (sample->tid = 1; sample->tid <= 600; sample->tid++)
        sample_python_sample(sample, stack);
    sample_push(sample, (struct record){RECORD_PROCESS_END});
    sample_summary(sample, NULL);

    assert_contains(exported(sample, "python-trace", STAMPED("dump/python_trace_600", "csv"), 600),
                    "work,1700000000000601000,1700000000000602000,600,41\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(sites_are_ranked_by_the_users_line),
        sample_test(native_stacks_skip_the_dispatcher_and_say_why_they_have_no_python),
        sample_test(the_summary_and_the_csv_keep_the_two_stacks_apart),
        sample_test(a_span_lasts_while_its_callers_stay_on_their_lines),
        sample_test(each_of_many_threads_gets_its_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
