#include "analysis/handles.h"
#include "output/view_writers.h"
#include "sample_memory.h"

#define BASE 0x100000
#define PIECE 100

static const struct book *hal_after(struct sample *sample, int32_t device)
{
    sample_summary(sample, NULL);
    return sample_book(sample, LAYER_HAL, device);
}

static uint32_t stack_in(struct sample *sample, const char *function)
{
    uint32_t frame = sample_python_frame(sample, function, "job.py", 1 + sample->frame_count);

    return sample_python_stack(sample, PYTHON_WHOLE, (uint32_t[]){frame, 0});
}

static uint64_t stranded_bytes(struct sample *sample)
{
    finding_list findings = {0};

    sample_summary(sample, NULL);
    assert_int_equal(handle_findings(sample->summary, &findings), 0);
    assert_in_range(findings.count, 0, 1);
    uint64_t bytes = findings.count ? findings.items[0].weight : 0;
    findings_free(&findings);
    return bytes;
}

static void a_handle_is_usage_until_its_last_hold_goes(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_virtual(sample, VIRTUAL_RESERVE, BASE, 1 << 20, 0);
    sample_alloc(sample, 0, 7, 1, 0); /* at the handle's value */
    sample_create_handle(sample, 7, PIECE, 0);
    sample_virtual(sample, VIRTUAL_MAP, BASE, PIECE, 7);
    sample_virtual(sample, VIRTUAL_RETAIN, BASE + 5, 0, 7);
    sample_virtual(sample, VIRTUAL_RETAIN, BASE + 5, 0, 8);
    sample_release_handle(sample, 7);
    sample_release_handle(sample, 7);
    sample_release_handle(sample, 8);
    assert_int_equal(hal_after(sample, 0)->live_bytes, PIECE + 1);

    sample_virtual(sample, VIRTUAL_UNMAP, BASE, 0, 0);
    const struct book *book = hal_after(sample, 0);
    assert_int_equal(book->live_bytes, 1);
    assert_int_equal(book->peak_bytes, PIECE + 1);
    assert_int_equal(book->frees, 1);
    assert_int_equal(book->unmatched_frees + book->inconsistencies, 0);
}

static void what_another_process_owns_is_not_charged(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_virtual(sample, VIRTUAL_IMPORT, 0, 0, 7);
    sample_virtual(sample, VIRTUAL_IMPORT, 0, 0, 8);
    sample_virtual(sample, VIRTUAL_MAP, BASE, PIECE, 7);
    sample_virtual(sample, VIRTUAL_IPC_OPEN, 0x5000, 0, 0);
    sample_release_handle(sample, 7);
    sample_virtual(sample, VIRTUAL_UNMAP, BASE, 0, 0);

    const struct process *process = sample_summary(sample, NULL)->processes.items[0];
    assert_int_equal(process->books.count, 0);
    assert_int_equal(process->virtual_memory.imported_handles, 1);
    assert_int_equal(process->virtual_memory.ipc_mappings, 1);

    sample_release_handle(sample, 9);
    assert_int_equal(hal_after(sample, DEVICE_UNKNOWN)->unmatched_frees, 1);
}

static void registering_pinned_memory_pins_nothing_new(void **state)
{
    struct sample *sample = *state;
    struct memory_record inside = {LAYER_HAL, DEVICE_HOST, 0x1010, 16, .form = FORM_REGISTERED};
    struct memory_record outside = {LAYER_HAL, DEVICE_HOST, 0x1100, 8, .form = FORM_REGISTERED};

    sample_process(sample, 41, -1, "job");
    sample_alloc(sample, DEVICE_HOST, 0x1000, 0x100, 0);
    sample_call(sample, RECORD_ALLOC, inside);
    sample_call(sample, RECORD_ALLOC, outside);
    sample_call(sample, RECORD_FREE, inside);
    sample_call(sample, RECORD_FREE, outside);

    const struct book *book = hal_after(sample, DEVICE_HOST);
    assert_int_equal(book->peak_bytes, 0x108);
    assert_int_equal(book->live_bytes, 0x100);
    assert_int_equal(book->unmatched_frees, 0);
}

static void wake(struct sample *sample, uint64_t handle, uint64_t address, uint32_t stack)
{
    sample_create_handle(sample, handle, PIECE, stack);
    sample_virtual(sample, VIRTUAL_MAP, address, PIECE, handle);
}

static void sleeping_or_being_about_to_map_is_no_finding(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    wake(sample, 1, BASE, 0);
    wake(sample, 2, BASE + PIECE, 0);
    for (uint64_t round = 0; round < 3; round++) {
        sample_virtual(sample, VIRTUAL_UNMAP, BASE, 0, 0);
        sample_virtual(sample, VIRTUAL_UNMAP, BASE + PIECE, 0, 0);
        assert_int_equal(stranded_bytes(sample), 0);
        sample_virtual(sample, VIRTUAL_MAP, BASE, PIECE, 2 - round % 2);
        assert_int_equal(stranded_bytes(sample), 0);
        sample_virtual(sample, VIRTUAL_MAP, BASE + PIECE, PIECE, 1 + round % 2);
    }
    sample_create_handle(sample, 3, PIECE, 0);
    wake(sample, 4, BASE + 2 * PIECE, 0);
    assert_int_equal(stranded_bytes(sample), 0);
    assert_int_equal(hal_after(sample, 0)->allocations, 4);
    assert_int_equal(sample->summary->processes.items[0]->virtual_memory.remaps, 6);
}

static void the_residue_of_each_round_is_found_with_its_stacks(void **state)
{
    struct sample *sample = *state;
    uint32_t load = stack_in(sample, "load"), again = stack_in(sample, "wake");
    uint32_t sleep = stack_in(sample, "sleep");
    char *text;
    size_t size;

    sample_process(sample, 41, -1, "job");
    sample_virtual(sample, VIRTUAL_RESERVE, BASE, 4096, 0);
    for (uint64_t round = 0; round < 4; round++) {
        wake(sample, 1 + round, round < 2 ? BASE : BASE + round * PIECE, round ? again : load);
        sample_push(sample,
                    (struct record){RECORD_VIRTUAL,
                                    .virtual_memory = {VIRTUAL_UNMAP, 0,
                                                       round < 2 ? BASE : BASE + round * PIECE,
                                                       .stack = sleep}});
    }
    assert_int_equal(stranded_bytes(sample), 3 * PIECE); /* the last may yet be mapped again */

    FILE *out = open_memstream(&text, &size);
    struct view_request request = {out, out, sample->summary, &(struct view_options){0}, AS_CSV};
    assert_int_equal(virtual_view(&request), 0);
    fclose(out);
    assert_contains(text, "41,1,1,4096,4096,0,0,4,0,4,0,0");
    assert_contains(text, ",0,0,3,300,2,200,\"job.py:2 in wake\",\"job.py:3 in sleep\"");
    assert_contains(text, ",0,0,1,100,1,100,\"job.py:1 in load\"");
    free(text);

    sample_push(sample, (struct record){RECORD_LOSS, .loss = {3}});
    assert_int_equal(stranded_bytes(sample), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(a_handle_is_usage_until_its_last_hold_goes),
        sample_test(what_another_process_owns_is_not_charged),
        sample_test(registering_pinned_memory_pins_nothing_new),
        sample_test(sleeping_or_being_about_to_map_is_no_finding),
        sample_test(the_residue_of_each_round_is_found_with_its_stacks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
