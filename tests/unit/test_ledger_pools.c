#include "output/summary_json.h"
#include "output/view_writers.h"
#include "sample_memory.h"

static const struct pool *pool_after(struct sample *sample, enum layer layer)
{
    sample_summary(sample, NULL);
    return &sample_book(sample, layer, 0)->pool;
}

static uint32_t new_stack(struct sample *sample)
{
    uint32_t frame = sample_frame(sample, 0, sample->frame_count + 1, NULL, NULL, 0);

    return sample_stack(sample, false, (uint32_t[]){frame, 0});
}

static void live_awaiting_and_cached_bytes_are_kept_apart(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_range_start(sample, "step start");
    sample_alloc(sample, 0, 0x1000, 1000, 0);
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x1000, 100, TOTALS(100, 1000));
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x1100, 30, TOTALS(130, 1000));
    sample_call(sample, RECORD_FREE,
                (struct memory_record){LAYER_PTA, 0, 0x1100, .awaits_stream = true,
                                       .totals = {true, 100, 1000, 130}});
    const struct pool *pool = pool_after(sample, LAYER_PTA);
    assert_int_equal(pool->allocated_bytes, 100);
    assert_int_equal(pool->awaiting_bytes, 30);
    assert_int_equal(pool_cached_bytes(pool), 870);
    assert_int_equal(sample_book(sample, LAYER_PTA, 0)->steps.rows.items[0].reserved, 1000);

    sample_pool_call(sample, RECORD_REUSABLE, LAYER_PTA, 0x1100, 0, TOTALS(100, 1000));
    assert_int_equal(pool_cached_bytes(pool_after(sample, LAYER_PTA)), 900);

    /* The cache is emptied, and the pool says nothing. */
    sample_pool_call(sample, RECORD_FREE, LAYER_PTA, 0x1000, 0, TOTALS(0, 1000));
    sample_free(sample, 0x1000);
    pool = pool_after(sample, LAYER_PTA);
    assert_int_equal(pool->reserved_bytes, 0);
    assert_int_equal(pool->peak_reserved_bytes, 1000);
    assert_int_equal(pool->bytes_before_attach, 0);
    assert_int_equal(pool->disagreements, 0);
}

static void totals_tell_of_older_blocks_and_of_missed_ones(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_pool_call(sample, RECORD_FREE, LAYER_PTA, 0x10, 200, TOTALS(500, 1000));
    sample_call(sample, RECORD_ALLOC, (struct memory_record){LAYER_PTA, 1, 0x9000, 1});
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x10, 50, TOTALS(550, 1000));
    sample_pool_call(sample, RECORD_FREE, LAYER_PTA, 0x20, 100, TOTALS(450, 1000));
    const struct pool *pool = pool_after(sample, LAYER_PTA);
    assert_int_equal(pool->bytes_before_attach, 700);
    assert_int_equal(pool->disagreements, 0);
    assert_int_equal(sample_book(sample, LAYER_PTA, 0)->unmatched_frees, 2);

    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x30, 10, TOTALS(467, 1000));
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x40, 10, TOTALS(477, 1000));
    assert_int_equal(pool_after(sample, LAYER_PTA)->disagreements, 1);
}

static void without_totals_the_segments_are_what_is_reserved(void **state)
{
    struct sample *sample = *state;
    uint32_t grows = new_stack(sample), other = new_stack(sample), maps = new_stack(sample);

    sample_process(sample, 41, -1, "job");
    sample_alloc(sample, 0, 0x9000, 0x100, grows);
    sample_alloc(sample, 0, 0x5000, 0x100, other);
    sample_call(sample, RECORD_ALLOC,
                (struct memory_record){LAYER_MINDSPORE, DEVICE_UNKNOWN, 0x9010, 0x10});
    for (uint64_t i = 0; i < 3; i++) {
        sample_create_handle(sample, 1 + i, 0x100, maps);
        sample_virtual(sample, VIRTUAL_MAP, 0x1000 + i * 0x100, 0x100, 1 + i);
    }
    sample_pool_call(sample, RECORD_ALLOC, LAYER_MINDSPORE, 0x1080, 0x200, NO_TOTALS);

    const struct pool *pool = pool_after(sample, LAYER_MINDSPORE);
    const segment_list *segments = &sample->summary->processes.items[0]->segments;
    assert_true(pool->has_reserved && !pool->has_totals);
    assert_int_equal(pool->reserved_bytes, 0x400);
    assert_int_equal(pool_cached_bytes(pool), 0x1f0);
    assert_int_equal(segments->count, 4);
    assert_int_equal(segment_at(segments, 0x12ff)->site->stack, maps);
    assert_int_equal(segment_at(segments, 0x9000)->kind, SEGMENT_BLOCK);
    assert_null(segment_at(segments, 0x1300));
    array_for_each (site, &sample_book(sample, LAYER_HAL, 0)->sites)
        assert_int_equal(site_holds_segments(*site), (*site)->stack != other);

    sample_virtual(sample, VIRTUAL_UNMAP, 0x1200, 0, 0);
    assert_int_equal(pool_after(sample, LAYER_MINDSPORE)->reserved_bytes, 0x300);
    sample_pool_call(sample, RECORD_ALLOC, LAYER_MINDSPORE, 0x7000, 1, NO_TOTALS);
    assert_false(pool_after(sample, LAYER_MINDSPORE)->has_reserved);
}

static void declared_segments_can_be_dropped_in_part(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_virtual(sample, VIRTUAL_SEGMENT_ADD, 1000, 1000, 0);
    sample_virtual(sample, VIRTUAL_SEGMENT_ADD, 2000, 500, 0);
    sample_virtual(sample, VIRTUAL_SEGMENT_DROP, 1100, 100, 0);
    sample_virtual(sample, VIRTUAL_SEGMENT_DROP, 1900, 200, 0);

    const struct pool *pool = pool_after(sample, LAYER_PTA);
    assert_int_equal(pool->reserved_bytes, 1200);
    assert_int_equal(pool->peak_reserved_bytes, 1500);
    assert_int_equal(sample->summary->processes.items[0]->segments.count, 3);
}

static void atb_takes_no_segment_from_a_pool_and_excuses_no_hal_site(void **state)
{
    struct sample *sample = *state;
    uint32_t own = new_stack(sample), torch = new_stack(sample);

    sample_process(sample, 41, -1, "job");
    sample_alloc(sample, 0, 0x1000, 0x100, own);
    sample_pool_call(sample, RECORD_ALLOC, LAYER_ATB, 0x1000, 0x80, NO_TOTALS);
    assert_int_equal(pool_after(sample, LAYER_ATB)->reserved_bytes, 0x100);

    sample_alloc(sample, 0, 0x2000, 0x400, torch);
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x2000, 0x80, NO_TOTALS);
    sample_pool_call(sample, RECORD_ALLOC, LAYER_ATB, 0x2000, 0x80, NO_TOTALS);
    assert_false(pool_after(sample, LAYER_ATB)->has_reserved);
    assert_int_equal(pool_after(sample, LAYER_PTA)->reserved_bytes, 0x400);
    array_for_each (site, &sample_book(sample, LAYER_HAL, 0)->sites)
        assert_int_equal(site_holds_segments(*site), (*site)->stack == torch);
}

static void the_report_and_summary_show_the_pool(void **state)
{
    struct sample *sample = *state;
    char *text;
    size_t size;

    sample_process(sample, 41, -1, "job");
    sample_push(sample, (struct record){RECORD_FACT, .fact = {"pool route", "its symbol"}});
    sample_push(sample, (struct record){RECORD_NAME, .name = {1, "aclrtMalloc"}});
    sample_call(sample, RECORD_ALLOC, (struct memory_record){LAYER_HAL, 0, 0x1000, 900, .api = 1});
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x1000, 100, TOTALS(150, 1000));
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 0x1100, 100, TOTALS(300, 1000));

    FILE *out = open_memstream(&text, &size);
    struct view_request request = {out, out, sample_summary(sample, NULL),
                                   &(struct view_options){0}};
    assert_int_equal(overview_view(&request), 0);
    assert_int_equal(summary_json_write(out, sample->summary), 0);
    fclose(out);
    assert_contains(text, "pta           1000 B      300 B        0 B      700 B          50 B\n");
    assert_contains(text, "Route to torch_npu's pool in pid 41: its symbol\n");
    assert_contains(text, "disagreed with its book 1 time (pid 41, pta)");
    assert_contains(text, "\"pool_route\":\"its symbol\"");
    assert_contains(text,
                    "\"reserved_bytes\":1000,\"peak_reserved_bytes\":1000,\"awaiting_bytes\":0,"
                    "\"cached_bytes\":700,\"bytes_before_attach\":50,\"disagreements\":1");
    assert_contains(text,
                    "\"api\":\"aclrtMalloc\",\"segments_of\":\"pta\",\"unreachable_blocks\":null");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(live_awaiting_and_cached_bytes_are_kept_apart),
        sample_test(totals_tell_of_older_blocks_and_of_missed_ones),
        sample_test(without_totals_the_segments_are_what_is_reserved),
        sample_test(declared_segments_can_be_dropped_in_part),
        sample_test(atb_takes_no_segment_from_a_pool_and_excuses_no_hal_site),
        sample_test(the_report_and_summary_show_the_pool),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
