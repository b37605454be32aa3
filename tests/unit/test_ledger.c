#include "sample_capture.h"

static void a_failed_free_cannot_hide_a_peak(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_alloc(sample, 0, 0x100, 100, 0);
    sample_free(sample, 0x100);
    sample->tid = 42;
    sample_alloc(sample, 0, 0x200, 50, 0);
    sample_free(sample, 0x200);
    sample->tid = 41;
    sample_free_failed(sample, 0x100);

    const struct book *book = sample_summary(sample, NULL)->books.items[0];
    assert_int_equal(book->peak_bytes, 150);
    assert_int_equal(book->live_bytes, 100);
    assert_int_equal(book->frees, 1);
    assert_int_equal(book->failed, 1);
}

static void a_live_ledger_restores_blocks_and_forgets_ended_processes(void **state)
{
    static const struct record records[] = {
        {RECORD_PROCESS, 0, 1, .new_process = {.pid = 41}},
        {RECORD_ALLOC, 1, 1, 41, .memory = {LAYER_HAL, 0, 0x100, 100, .stack_lost = true}},
        {RECORD_ALLOC, 2, 1, 41, .memory = {LAYER_PTA, 0, 0x100, 30}},
        {RECORD_ALLOC, 3, 1, 41, .memory = {LAYER_TORCH_CPU, DEVICE_HOST, 0x100, 7}},
        {RECORD_FREE, 4, 1, 41, .memory = {.address = 0x100}},
        {RECORD_FREE_FAILED, 5, 1, 41, .memory = {.address = 0x100}},
        {RECORD_LOSS, 6, .loss = {.events = 3}},
    };
    struct ledger *ledger = ledger_new(NULL);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_int_equal(ledger_push(ledger, &records[i]), 0);
    struct ledger_totals totals = ledger_totals(ledger);
    assert_int_equal(totals.live_device_bytes, 100);
    assert_int_equal(totals.live_host_bytes, 7);
    assert_int_equal(totals.events, 5);
    assert_int_equal(totals.lost_events, 3);
    assert_int_equal(totals.lost_stacks, 1);

    assert_int_equal(ledger_push(ledger, &(struct record){RECORD_PROCESS_END, 7, 1}), 0);
    assert_int_equal(ledger_totals(ledger).live_device_bytes, 0);
    assert_int_equal(ledger_process(ledger, 1)->books.items[0]->live_bytes, 100);
    assert_int_equal(ledger_process(ledger, 1)->blocks[LAYER_HAL][FORM_PLAIN].capacity, 0);
    ledger_free(ledger);
}

static void unmatched_frees_go_to_the_only_book_or_to_no_device(void **state)
{
    static const int32_t expected_devices[] = {3, DEVICE_UNKNOWN, DEVICE_UNKNOWN, DEVICE_HOST};
    struct sample *sample = *state;

    sample_process(sample, 1, -1, "one book, opened after the free");
    sample_free(sample, 0x900);
    sample_alloc(sample, 3, 0x100, 1, 0);
    sample_process(sample, 2, -1, "no book");
    sample_free(sample, 0x900);
    sample_process(sample, 3, -1, "two books");
    sample_alloc(sample, 3, 0x100, 1, 0);
    sample_alloc(sample, 4, 0x200, 1, 0);
    sample_free(sample, 0x900);
    sample_process(sample, 4, -1, "tensors");
    sample_push(sample, (struct record){RECORD_FREE, .memory = {LAYER_TORCH_CPU, .address = 9}});

    /* Hiding device 4 must not make device 3 the only book of the third process. */
    struct filter filter = {.devices = {.restricted = true, .host = true, .numbered = {1 << 3}}};
    const struct summary *summary = sample_summary(sample, &filter);
    assert_int_equal(summary->books.count, 5);
    array_for_each (book, &summary->books)
        assert_int_equal((*book)->unmatched_frees,
                         (*book)->device == expected_devices[(*book)->process->pid - 1]);
}

static void blocks_on_other_devices_are_paired_and_hidden(void **state)
{
    struct start_record start = {.devices = {.restricted = true, .numbered = {1}}};
    struct sample *sample = *state;

    sample_push(sample, (struct record){RECORD_START, .start = &start});
    sample_process(sample, 41, -1, "job");
    sample_alloc(sample, 0, 0x100, 10, 0);
    sample_alloc(sample, 1, 0x200, 20, 0);
    sample_free(sample, 0x200);

    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->books.count, 1);
    assert_int_equal(summary->sites.count, 1);
    assert_int_equal(summary->books.items[0]->unmatched_frees, 0);
    assert_int_equal(summary->totals.events, 1);
}

static void filters_choose_by_pid_rank_and_layer(void **state)
{
    struct sample *sample = *state;

    for (uint32_t pid = 10; pid < 13; pid++) {
        sample_process(sample, pid, (int32_t)pid - 11, "job");
        sample_alloc(sample, 0, 0x100, pid, 0);
        sample_push(sample, (struct record){RECORD_LOSS, .loss = {.events = pid}});
        sample_push(sample, (struct record){RECORD_GAP, .gap = {.pid = pid}});
    }
    const struct summary *summary =
        sample_summary(sample, &(struct filter){.ranks = {(uint32_t[]){1}, 1}});
    assert_int_equal(summary->books.count, 1);
    assert_int_equal(summary->books.items[0]->live_bytes, 12);
    assert_int_equal(summary->totals.lost_events, 12);
    assert_int_equal(summary->losses.count, 1);
    assert_int_equal(summary->gaps.count, 1);
    summary = sample_summary(sample, &(struct filter){.pids = {(uint32_t[]){10, 11}, 2}});
    assert_int_equal(summary->processes.count, 2);
    summary = sample_summary(sample, &(struct filter){.layers = 1 << LAYER_TORCH_CPU});
    assert_int_equal(summary->books.count, 0);
}

struct expected_row {
    uint32_t step;
    uint64_t allocated, not_freed_in_step, never_freed;
};

static void assert_step(const struct book *book, size_t index, struct expected_row expected)
{
    const struct step_row *row = &book->steps.rows.items[index];

    assert_int_equal(row->step, expected.step);
    assert_int_equal(row->turnover.allocated, expected.allocated);
    assert_int_equal(row->not_freed_in_step, expected.not_freed_in_step);
    assert_int_equal(row->never_freed, expected.never_freed);
}

static void a_step_ends_only_with_its_own_range(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_range_end(sample);
    sample_push(sample, (struct record){RECORD_MARK, .mark = {"step start"}});
    sample_range_start(sample, "step start ");
    sample_alloc(sample, 0, 1, 1000, 0);
    sample_range_start(sample, "step start");
    sample_range_start(sample, "forward");
    sample_alloc(sample, 0, 2, 1, 0);
    sample_range_end(sample);
    sample->tid = 42;
    sample_range_end(sample);
    sample_alloc(sample, 0, 3, 10, 0);
    sample_alloc(sample, 0, 4, 100, 0);
    sample_free(sample, 2);
    sample->tid = 41;
    sample_range_end(sample);
    sample_free(sample, 3);
    sample_alloc(sample, 0, 5, 1000, 0);

    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->step_count, 1);
    assert_int_equal(summary->books.items[0]->steps.rows.count, 1);
    assert_step(summary->books.items[0], 0, (struct expected_row){1, 111, 110, 100});
}

static void a_new_step_closes_one_left_open(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_range_start(sample, "step start");
    sample_alloc(sample, 0, 1, 1, 0);
    sample_alloc(sample, 0, 2, 2, 0);
    sample->tid = 42;
    sample_range_start(sample, "step start");
    sample_free(sample, 1);
    sample->tid = 41;
    sample_range_end(
        sample); /* the first step is no longer there to end, and the second is not ours */
    sample_alloc(sample, 0, 3, 10, 0);
    sample_alloc(sample, 0, 4, 10, 0);

    const struct summary *summary = sample_summary(sample, NULL);
    assert_step(summary->books.items[0], 0, (struct expected_row){1, 3, 3, 2});
    assert_step(summary->books.items[0], 1, (struct expected_row){2, 20, 20, 20});
    assert_int_equal(summary->sites.items[0].site->live_steps, 2);
}

static void a_site_id_follows_the_code_and_not_the_run(void **state)
{
    static const struct {
        const char *path;
        uint64_t address;
    } places[] = {{"/a/libop.so", 0x10},
                  {"/b/libop.so", 0x10},
                  {"/a/libop.so", 0x11},
                  {"/a/libother.so", 0x10}};
    struct sample *sample = *state;

    for (uint32_t i = 0; i < COUNT_OF(places); i++) {
        uint32_t frame = sample_frame(sample, sample_module(sample, places[i].path),
                                      places[i].address, NULL, NULL, 0);

        sample_process(sample, 41 + i, -1, "job");
        sample_alloc(sample, (int32_t)i, 1, 100 - i,
                     sample_stack(sample, false, (uint32_t[]){frame, 0}));
    }
    const struct listed_site *sites = sample_summary(sample, NULL)->sites.items;
    assert_int_equal(sites[0].id, sites[1].id);
    assert_int_not_equal(sites[0].id, sites[2].id);
    assert_int_not_equal(sites[0].id, sites[3].id);
}

static void layers_are_found_by_name(void **state)
{
    enum layer layer = LAYER_HAL;

    (void)state;
    assert_int_equal(layer_by_name("torch_cpu", &layer), 0);
    assert_int_equal(layer, LAYER_TORCH_CPU);
    assert_int_equal(layer_by_name("torch", &layer), -1);
    assert_string_equal(layer_name(LAYER_PTA_WORKSPACE), "pta_workspace");
    assert_string_equal(owner_module_name(3), "HCCL");
    assert_string_equal(owner_module_name(74), "AML");
    assert_string_equal(owner_module_name(200), "UNKNOWN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(a_failed_free_cannot_hide_a_peak),
        cmocka_unit_test(a_live_ledger_restores_blocks_and_forgets_ended_processes),
        sample_test(unmatched_frees_go_to_the_only_book_or_to_no_device),
        empty_sample_test(blocks_on_other_devices_are_paired_and_hidden),
        sample_test(filters_choose_by_pid_rank_and_layer),
        sample_test(a_step_ends_only_with_its_own_range),
        sample_test(a_new_step_closes_one_left_open),
        sample_test(a_site_id_follows_the_code_and_not_the_run),
        cmocka_unit_test(layers_are_found_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
