#include "json_match.h"
#include "output/summary_json.h"
#include "output/terminal.h"
#include "sample_capture.h"

#define HOSTILE "\033]0;\"x\"\a\n\xff%s"

static char output[1 << 16];

static const char *report_with(struct sample *sample, const struct filter *filter,
                               struct terminal_options options)
{
    FILE *out = fmemopen(output, sizeof(output), "w");

    assert_int_equal(terminal_report(out, sample_summary(sample, filter), &options), 0);
    fclose(out);
    return output;
}

static const char *report(struct sample *sample)
{
    return report_with(sample, NULL, (struct terminal_options){.width = 100, .top_sites = 5});
}

static cJSON *parsed_summary(struct sample *sample)
{
    FILE *out = fmemopen(output, sizeof(output), "w");

    assert_int_equal(summary_json_write(out, sample_summary(sample, NULL)), 0);
    fclose(out);
    cJSON *document = cJSON_ParseWithOpts(output, NULL, true);
    assert_non_null(document);
    return document;
}

static void assert_fits(const char *text, size_t max_lines, size_t max_columns)
{
    size_t lines = 0;

    for (const char *line = text; *line; line = strchr(line, '\n') + 1, lines++)
        assert_in_range(strcspn(line, "\n"), 0, max_columns);
    assert_in_range(lines, 1, max_lines);
}

static uint32_t acl_stack(struct sample *sample, const char *function)
{
    uint32_t program = sample_module(sample, "/work/train");
    uint32_t frames[] = {
        sample_frame(sample, sample_module(sample, "/d/libascend_hal.so"), 1, "halMemAlloc", NULL,
                     0),
        sample_frame(sample, sample_module(sample, "/c/libruntime_v100.so"), 0x2f, NULL, NULL, 0),
        sample_frame(sample, sample_module(sample, "/c/libruntime.so"), 3, "rtMalloc", NULL, 0),
        sample_frame(sample, sample_module(sample, "/c/libascendcl.so"), 4, "aclrtMalloc", NULL, 0),
        sample_frame(sample, program, 5, function, "/src/op.c", 12),
        sample_frame(sample, program, 0xabc, NULL, NULL, 0),
        0,
    };

    return sample_stack(sample, false, frames);
}

/* Each step keeps 4 MiB, and frees 1 MiB again. */
static void push_training(struct sample *sample, uint64_t steps)
{
    uint32_t keep = acl_stack(sample, "keep"), scratch = acl_stack(sample, "scratch");

    sample_process(sample, 41, 0, "python train.py");
    for (uint64_t step = 1; step <= steps; step++) {
        sample_range_start(sample, "step start");
        sample_alloc(sample, 0, step, 4 * MIB, keep);
        sample_alloc(sample, 0, 0x9000, MIB, scratch);
        sample_free(sample, 0x9000);
        sample_range_end(sample);
    }
}

static void the_report_names_who_holds_the_memory(void **state)
{
    push_training(*state, 50);
    sample_end(*state);

    const char *text = report(*state);
    assert_contains(text, "250 events, 1 process, 50 steps");
    assert_contains(text, "201.0 MiB");
    assert_contains(text, "200.0 MiB in 50 blocks from 50 steps  (pid 41, npu0, hal, APP)");
    assert_contains(text, " keep op.c:12  via aclrtMalloc\n");
    assert_contains(text, "<- train+0xabc\n");
    assert_contains(text, " 1-50 ");
    assert_lacks(text, "scratch");
    assert_lacks(text, "Not seen");
    assert_contains(text, "Findings\n  1. LEAK: keep op.c:12 keeps 4.0 MiB each step\n");
    assert_lacks(text, "\033");

    text =
        report_with(*state, NULL, (struct terminal_options){.colour = true, .full_stacks = true});
    assert_contains(text, "\033[1m");
    assert_contains(text, " libruntime_v100.so+0x2f\n");
    assert_contains(text, " keep /src/op.c:12 train+0x5\n");
}

static void with_nothing_live_the_peak_is_explained(void **state)
{
    push_training(*state, 1);
    sample_range_start(*state, "step start");
    sample_free(*state, 1);

    const char *text = report(*state);
    assert_contains(text, "held most at the peak");
    assert_contains(text, "1. 4.0 MiB at the peak");
    assert_contains(text, "2. 1.0 MiB at the peak");
}

static void a_leak_that_the_teardown_frees_still_comes_first(void **state)
{
    push_training(*state, 3);
    for (uint64_t step = 1; step <= 3; step++)
        sample_free(*state, step);
    sample_alloc(*state, 0, 1, MIB, 0);

    assert_contains(report(*state), "1. 12.0 MiB in 3 blocks, freed after the last step  (");
    assert_contains(output, "2. 1.0 MiB in 1 block  (");
}

static void a_tensor_is_headed_by_its_operator(void **state)
{
    struct sample *sample = *state;
    uint32_t torch = sample_module(sample, "/t/libtorch_cpu.so");
    uint32_t frames[] = {
        sample_frame(sample, sample_module(sample, "/t/libc10.so"), 1, NULL, NULL, 0),
        sample_frame(sample, torch, 2, "at::TensorBase at::detail::_empty_generic<long>(int)", NULL,
                     0),
        sample_frame(sample, torch, 3, NULL, NULL, 0),
        sample_frame(sample, torch, 4, "at::_ops::empty_strided::call(long)", NULL, 0),
        sample_frame(sample, torch, 5, "at::native::clone(at::Tensor const&)", NULL, 0),
        0,
    };
    struct memory_record call = {LAYER_TORCH_CPU, DEVICE_HOST, 1, 8,
                                 sample_stack(sample, true, frames)};

    sample_process(sample, 41, -1, "python");
    sample_push(sample, (struct record){RECORD_ALLOC, .memory = call});
    assert_contains(report(sample),
                    "torch_cpu)  unknown\n     at::native::clone (libtorch_cpu.so)\n");
    assert_contains(report(sample), "(stack cut off)");
}

static void a_large_job_still_fits_a_screen(void **state)
{
    struct sample *sample = *state;
    uint32_t stack = acl_stack(sample, "keep");
    char command[300] = "";

    memset(command, 'x', sizeof(command) - 1);
    for (int32_t rank = 0; rank < 16; rank++) {
        sample_process(sample, 100 + (uint32_t)rank, rank, command);
        for (uint64_t step = 1; step <= 100; step++) {
            sample_range_start(sample, "step start");
            sample_alloc(sample, rank, step, step * (1 + (uint64_t)rank), stack);
        }
    }
    sample_end(sample);

    const char *text = report(sample);
    assert_fits(text, 64, 100);
    assert_contains(text, "16 processes do the same");
    assert_contains(text, "npu15");
    assert_lacks(text, "npu7");
    assert_contains(text, "12 more: see --view ranks");
    assert_contains(text, "8 more with lower peaks");
    assert_contains(text, "11 smaller sites");
    assert_contains(text, "97 other steps");
}

static void push_blind_spots(struct sample *sample)
{
    uint32_t hal = sample_module(sample, "/d/libascend_hal.so");

    sample->process = 1;
    sample_push(sample, (struct record){RECORD_PROCESS, .new_process = {41, 1, -1, true, "job"}});
    sample_push(sample, (struct record){RECORD_LOSS, .loss = {1234, 500}});
    sample_free(sample, 0x9000);
    sample_push(sample, (struct record){RECORD_ALLOC, .memory = {.size = 1, .stack_lost = true}});
    sample_push(sample, (struct record){RECORD_MARK, .mark = {.unreadable = true}});
    sample->time = 3 * NS_PER_MS;
    sample_push(sample, (struct record){RECORD_GAP, .gap = {41, hal, NS_PER_MS}});
    sample_push(sample, (struct record){RECORD_GAP, .gap = {42, hal, 2 * NS_PER_MS}});
    sample_push(sample, (struct record){RECORD_NOTICE, .notice = {"One library was refused."}});
}

static void the_report_says_what_was_not_seen(void **state)
{
    push_blind_spots(*state);

    const char *text = report_with(*state, NULL, (struct terminal_options){.width = 80});
    assert_fits(text, 40, 80);
    text = report(*state);
    assert_contains(text, "cut off");
    assert_contains(text, "1,234 lost events");
    assert_contains(text, "1 lost stack:");
    assert_contains(text, "1 mstx message could not be read");
    assert_contains(text, "libascend_hal.so before its probes were live: 2 gaps of up to 2.0 ms");
    assert_contains(text, "before the attach");
    assert_contains(text, "1 unmatched free,");
    assert_contains(text, "One library was refused.");
}

static void an_empty_report_says_what_to_check(void **state)
{
    assert_contains(report(*state), "No allocation or free was recorded");
    assert_contains(
        report_with(*state, &(struct filter){.layers = 1}, (struct terminal_options){0}),
        "matches the filters");
}

static void assert_member(const cJSON *document, const char *key, const char *expected_text)
{
    cJSON *expected = cJSON_Parse(expected_text);

    assert_non_null(expected);
    if (!json_covers(cJSON_GetObjectItem(document, key), expected))
        fail_msg("%s is not %s in:\n%s", key, expected_text, output);
    cJSON_Delete(expected);
}

#define JSON(...) #__VA_ARGS__

static void the_drivers_total_is_set_against_the_trace(void **state)
{
    push_training(*state, 10);
    sample_push(*state,
                (struct record){RECORD_DEVICE_MEMORY, .device_memory = {0, 1000 * MIB, 840 * MIB}});

    assert_contains(report(*state), "the driver had 160.0 MiB of 1000.0 MiB in use on npu0");
    assert_contains(output, "40.0 MiB (25%)");
    cJSON *document = parsed_summary(*state);
    assert_member(document, "devices",
                  "[{\"explained_bytes\": 41943040, \"steps_until_full\": 209}]");
    cJSON_Delete(document);
}

static void the_summary_follows_the_contract(void **state)
{
    push_training(*state, 2);
    sample_end(*state);

    cJSON *document = parsed_summary(*state);
    assert_member(document, "schema", "1");
    assert_member(document, "complete", "true");
    assert_member(document, "findings", "[]");
    assert_member(document, "ooms", "[]");
    assert_member(document, "gates", "[]");
    assert_member(document, "api", "[]");
    /* clang-format off */
    assert_member(document, "steps", JSON({"source": "mstx", "count": 2}));
    assert_member(document, "processes", JSON([{
        "pid": 41, "process": 1, "command": "python train.py", "rank": 0, "attached_late": false,
        "steps": 2, "step_source": "mstx", "window_ns": null, "launches": 0}]));
    assert_member(document, "books", JSON([{
        "pid": 41, "process": 1, "device": 0, "layer": "hal", "allocations": 4, "frees": 2,
        "failed": 0, "unmatched_frees": 0, "inconsistencies": 0, "live_blocks": 2,
        "live_bytes": 8388608, "peak_bytes": 9437184, "reserved_bytes": null,
        "bytes_before_attach": null, "step_source": "mstx", "window_ns": null, "steps": [
            {"step": 1, "last_step": 1, "start_ns": 2000, "allocated_bytes": 5242880,
             "freed_bytes": 1048576, "retained_bytes": 4194304, "peak_bytes": 5242880,
             "not_freed_in_step_bytes": 4194304, "never_freed_bytes": 4194304},
            {"step": 2, "last_step": 2, "start_ns": 7000, "allocated_bytes": 5242880,
             "freed_bytes": 1048576, "retained_bytes": 4194304, "peak_bytes": 9437184,
             "not_freed_in_step_bytes": 4194304, "never_freed_bytes": 4194304}]}]));
    /* clang-format on */

    const cJSON *sites = cJSON_GetObjectItem(document, "sites"),
                *first = cJSON_GetArrayItem(sites, 0);
    assert_int_equal(
        strspn(cJSON_GetStringValue(cJSON_GetObjectItem(first, "id")), "0123456789abcdef"), 16);
    assert_member(first, "live_bytes", "8388608");
    assert_member(first, "owner", "\"APP\"");
    assert_member(first, "verdict", "\"unknown\"");
    assert_member(first, "reason", "\"too few steps\"");
    assert_member(cJSON_GetArrayItem(sites, 1), "bytes_at_peak", "1048576");

    const cJSON *frames = cJSON_GetObjectItem(first, "native");
    assert_member(cJSON_GetArrayItem(frames, 1), "function", "null");
    assert_member(cJSON_GetArrayItem(frames, 1), "module", "\"libruntime_v100.so\"");
    assert_member(cJSON_GetArrayItem(frames, 1), "offset", "\"0x2f\"");
    assert_member(cJSON_GetArrayItem(frames, 4), "line", "12");
    cJSON_Delete(document);
}

static void the_summary_lists_what_was_not_seen(void **state)
{
    push_blind_spots(*state);
    sample_alloc(*state, DEVICE_HOST, 1, (UINT64_C(1) << 53) + 1, 0);
    sample_end(*state);

    cJSON *document = parsed_summary(*state);
    assert_member(document, "complete", "false");
    assert_member(document, "unreadable_messages", "1");
    /* clang-format off */
    assert_member(document, "lost", JSON({"events": 1234, "stacks": 1}));
    assert_member(document, "losses",
                  JSON([{"pid": 41, "events": 1234, "from_ns": 500, "to_ns": 2000}]));
    assert_member(document, "gaps", JSON([
        {"pid": 41, "module": "libascend_hal.so", "from_ns": 1000000, "to_ns": 3000000},
        {"pid": 42, "module": "libascend_hal.so", "from_ns": 2000000, "to_ns": 3001000}]));
    /* clang-format on */
    assert_contains(output, "\"live_bytes\":9007199254740993,");
    assert_contains(output, "\"device\":\"host\"");
    assert_contains(output, "\"device\":null");
    assert_contains(output, "\"stack_lost\":true");
    cJSON_Delete(document);
}

static void hostile_text_stays_text(void **state)
{
    struct sample *sample = *state;
    uint32_t module = sample_module(sample, HOSTILE);
    uint32_t frame = sample_frame(sample, module, 1, HOSTILE, HOSTILE, 1);

    sample_process(sample, 41, -1, HOSTILE);
    sample_alloc(sample, 0, 1, 1, sample_stack(sample, false, (uint32_t[]){frame, frame, 0}));
    sample_push(sample, (struct record){RECORD_GAP, .gap = {41, module}});
    sample_push(sample, (struct record){RECORD_NOTICE, .notice = {HOSTILE}});
    for (int full_stacks = 0; full_stacks <= 1; full_stacks++) {
        const char *text =
            report_with(sample, NULL, (struct terminal_options){.full_stacks = full_stacks});

        assert_null(strpbrk(text, "\033\a\xff"));
        assert_contains(text, "\\x1b]0;\"x\"\\x07\\x0a\uFFFD%s");
    }

    cJSON *document = parsed_summary(sample);
    assert_null(strpbrk(output, "\033\a\xff"));
    assert_member(document, "notices", "[\"\\u001b]0;\\\"x\\\"\\u0007\\n\uFFFD%s\"]");
    cJSON_Delete(document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(the_report_names_who_holds_the_memory),
        sample_test(with_nothing_live_the_peak_is_explained),
        sample_test(a_leak_that_the_teardown_frees_still_comes_first),
        sample_test(a_tensor_is_headed_by_its_operator),
        sample_test(a_large_job_still_fits_a_screen),
        sample_test(the_report_says_what_was_not_seen),
        sample_test(an_empty_report_says_what_to_check),
        sample_test(the_drivers_total_is_set_against_the_trace),
        sample_test(the_summary_follows_the_contract),
        sample_test(the_summary_lists_what_was_not_seen),
        sample_test(hostile_text_stays_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
