#include "analysis/holders.h"
#include "base/error.h"
#include "made_job.h"
#include "sample_memory.h"

#define SEGMENT (16 * GIB)
#define TORCH "/env/lib/python3.12/site-packages/torch/"

static holding_list holdings;

static const struct holding *holding_at(const struct sample *sample, struct moment moment,
                                        enum layer layer)
{
    holdings_free(&holdings);
    assert_int_equal(holders_at(&holdings, sample->summary, moment), 0);
    array_for_each (holding, &holdings)
        if (holding->book->layer == layer)
            return holding;
    fail_msg("no book of layer %s", layer_name(layer));
    return NULL;
}

static uint64_t owned_by(const struct holding *holding, const char *name)
{
    array_for_each (owner, &holding->owners)
        if (!strcmp(owner->name, name))
            return owner->bytes;
    return 0;
}

static struct made_pool start_job(struct sample *sample)
{
    struct made_pool pool = {sample, LAYER_PTA};

    sample_process(sample, 41, 0, "train");
    made_segment(&pool, SEGMENT, GIB);
    return pool;
}

/* Step N piles up N blocks, or 9 in step 2, and frees them all before it ends. */
static uint64_t pile_up_in_steps(struct sample *sample)
{
    struct made_pool pool = start_job(sample);
    uint32_t pile = made_line(sample, 20);
    uint64_t peak_time = 0;

    made_tensor(&pool, SEGMENT, 5 * MIB, made_line(sample, 10));
    for (uint64_t step = 1; step <= 3; step++) {
        uint64_t count = step == 2 ? 9 : step;

        made_step_start(sample);
        for (uint64_t i = 1; i <= count; i++) {
            peak_time = step == 2 ? sample->time : peak_time;
            made_tensor(&pool, SEGMENT + i * 10 * MIB, MIB, pile);
        }
        for (uint64_t i = 1; i <= count; i++)
            made_release(&pool, SEGMENT + i * 10 * MIB, MIB);
        sample_range_end(sample);
    }
    sample_push(sample, (struct record){RECORD_PROCESS_END});
    sample_end(sample);
    return peak_time;
}

static void the_peak_shows_what_is_gone_by_the_end_of_its_step(void **state)
{
    uint64_t peak_time = pile_up_in_steps(*state);

    sample_summary(*state, NULL);
    const struct holding *peak = holding_at(*state, (struct moment){MOMENT_PEAK}, LAYER_PTA);
    assert_int_equal(peak->time, peak_time);
    assert_int_equal(peak->step, 2);
    assert_int_equal(peak->shares.bytes, 14 * MIB);
    assert_int_equal(peak->shares.sites.items[0].blocks, 9);
    assert_int_equal(peak->shares.sites.items[1].bytes, 5 * MIB);
    assert_int_equal(peak->largest.blocks[0].address, SEGMENT);
    assert_int_equal(peak->newest.blocks[0].address, SEGMENT + 90 * MIB);

    /* The driver's book has a peak of its own, before any step. */
    const struct holding *hal = holding_at(*state, (struct moment){MOMENT_PEAK}, LAYER_HAL);
    assert_int_equal(hal->step, 0);
    assert_int_equal(owned_by(hal, "APP"), GIB);
    assert_int_equal(holding_at(*state, (struct moment){MOMENT_END}, LAYER_PTA)->shares.bytes,
                     5 * MIB);

    const char *text = made_view(*state, "holders", AS_TEXT, (struct holder_options){0});
    assert_contains(text, "9.0 MiB  64.3%       9  train.py:20 in step");
    assert_contains(made_view(*state, "holders", AS_CSV, (struct holder_options){0}),
                    "41,0,\"pta\",9437184,0.642857,9,");
}

static void a_time_includes_the_records_made_at_it(void **state)
{
    struct sample *sample = *state;
    uint64_t time = pile_up_in_steps(sample);

    sample_summary(sample, NULL);
    assert_int_equal(
        holding_at(sample, (struct moment){MOMENT_TIME, .time = time}, LAYER_PTA)->shares.blocks,
        10);
    assert_int_equal(holding_at(sample, (struct moment){MOMENT_TIME, .time = time - 1}, LAYER_PTA)
                         ->shares.blocks,
                     9);

    assert_null(made_view(sample, "holders", AS_TEXT,
                          (struct holder_options){{MOMENT_TIME, .time = NS_PER_SECOND}}));
    assert_contains(error_message(), "after the capture's end");
    assert_null(made_view(sample, "holders", AS_TEXT, (struct holder_options){{MOMENT_OOM}}));
    assert_contains(error_message(), "no out-of-memory failure");
}

static void filters_choose_the_books_and_blocks(void **state)
{
    uint64_t peak_time = pile_up_in_steps(*state);
    struct filter filter = {.layers = 1 << LAYER_PTA};

    assert_int_equal(step_choice_add(&filter.steps, "3"), 0);
    sample_summary(*state, &filter);
    const struct holding *peak = holding_at(*state, (struct moment){MOMENT_PEAK}, LAYER_PTA);
    assert_int_equal(holdings.count, 1);
    assert_int_equal(peak->step, 3);
    assert_int_equal(peak->shares.bytes, 3 * MIB);
    filter_free(&filter);

    sample_summary(*state, &(struct filter){.to = {"T", peak_time}});
    assert_int_equal(holding_at(*state, (struct moment){MOMENT_END}, LAYER_PTA)->shares.bytes,
                     14 * MIB);
}

static void blocks_from_before_the_attach_are_shown_as_such(void **state)
{
    struct made_pool pool = {*state, LAYER_PTA, 30 * MIB, 40 * MIB};

    made_late_process(*state, 41);
    made_segment(&pool, SEGMENT, 20 * MIB);
    made_tensor(&pool, SEGMENT, 10 * MIB, made_line(*state, 20));
    made_release(&pool, GIB, 20 * MIB);
    sample_summary(*state, NULL);

    assert_int_equal(holding_at(*state, (struct moment){MOMENT_PEAK}, LAYER_PTA)->older_bytes,
                     30 * MIB);
    assert_int_equal(holding_at(*state, (struct moment){MOMENT_END}, LAYER_PTA)->older_bytes,
                     10 * MIB);
    assert_false(holding_at(*state, (struct moment){MOMENT_END}, LAYER_HAL)->knows_older_bytes);
    assert_contains(made_view(*state, "holders", AS_TEXT, (struct holder_options){0}),
                    "30.0 MiB  75.0%       -  (blocks from before the attach)");
}

static uint32_t called_from(struct sample *sample, const char *function, const char *file,
                            const char *outer_function, const char *outer_file)
{
    uint32_t inner = sample_python_frame(sample, function, file, 5);
    uint32_t outer = sample_python_frame(sample, outer_function, outer_file, 6);

    return sample_python_stack(sample, PYTHON_WHOLE, (uint32_t[]){inner, outer, 0});
}

static void the_innermost_known_frame_names_the_owner(void **state)
{
    static const struct {
        const char *function, *file, *owner;
    } frames[] = {
        {"Linear.__init__", TORCH "nn/modules/linear.py", "weights"},
        {"forward", "/job/model.py", "activations"},
        {"DynamicCache.update", "/env/transformers/cache_utils.py", "KV cache"},
        {"_alloc_padded_unsharded_flat_param", TORCH "distributed/fsdp/_flat_param.py",
         "gathered shards"},
    };
    struct made_pool pool = start_job(*state);

    for (size_t i = 0; i < COUNT_OF(frames); i++)
        made_tensor(&pool, SEGMENT + i * 10 * MIB, (i + 1) * MIB,
                    called_from(*state, frames[i].function, frames[i].file, "Module._call_impl",
                                TORCH "nn/modules/module.py"));
    made_tensor(&pool, SEGMENT + 100 * MIB, 7 * MIB,
                called_from(*state, "Loader.__init__", "/job/data.py", "main", "/job/train.py"));
    sample_summary(*state, NULL);

    const struct holding *end = holding_at(*state, (struct moment){MOMENT_END}, LAYER_PTA);
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        assert_int_equal(owned_by(end, frames[i].owner), (i + 1) * MIB);
    assert_int_equal(owned_by(end, "other"), 7 * MIB);
}

static void what_outlives_its_pass_is_a_gradient_or_state(void **state)
{
    struct sample *sample = *state;
    struct made_pool pool = start_job(sample);
    uint32_t engine =
        sample_frame(sample, 0, 0x10, "torch::autograd::Engine::thread_main()", NULL, 0);
    uint32_t backward = sample_stack(sample, false, (uint32_t[]){engine, 0});
    uint32_t adam = called_from(sample, "step", TORCH "optim/adam.py", "main", "/job/train.py");

    made_tensor(&pool, SEGMENT, 1 * MIB, backward);
    /* Neither a lost stack nor a data loader's thread ends the pass. */
    made_tensor(&pool, SEGMENT + 10 * MIB, 2 * MIB, backward);
    made_tensor(&pool, SEGMENT + 20 * MIB, 512, 0);
    sample->tid++;
    made_tensor(&pool, SEGMENT + 30 * MIB, 512, made_line(sample, 3));
    sample->tid--;
    struct moment in_backward = {MOMENT_TIME, .time = sample->time - 1};
    made_release(&pool, SEGMENT + 10 * MIB, 2 * MIB);

    sample_summary(sample, NULL);
    assert_int_equal(owned_by(holding_at(sample, in_backward, LAYER_PTA), "other"), MIB + 1024);

    made_tensor(&pool, SEGMENT + 40 * MIB, 4 * MIB, adam);
    made_tensor(&pool, SEGMENT + 50 * MIB, 8 * MIB, adam);
    made_release(&pool, SEGMENT + 50 * MIB, 8 * MIB);
    made_tensor(&pool, SEGMENT + 60 * MIB, 512, made_line(sample, 4));
    made_release(&pool, SEGMENT, MIB);
    sample_summary(sample, NULL);

    const struct holding *holding = holding_at(sample, in_backward, LAYER_PTA);
    assert_int_equal(owned_by(holding, "gradients"), MIB);
    assert_int_equal(owned_by(holding, "temporaries"), 2 * MIB);
    holding = holding_at(sample, (struct moment){MOMENT_PEAK}, LAYER_PTA);
    assert_int_equal(owned_by(holding, "gradients"), MIB);
    assert_int_equal(owned_by(holding, "optimizer state"), 4 * MIB);
    assert_int_equal(owned_by(holding, "temporaries"), 8 * MIB);
}

static void each_block_keeps_the_owner_that_its_record_gave(void **state)
{
    struct sample *sample = *state;
    uint32_t linear = called_from(sample, "__init__", TORCH "nn/modules/linear.py", "f", "a.py");

    sample_push(sample, (struct record){RECORD_NAME, .name = {1, "PTA@ops@aten"}});
    sample_process(sample, 41, 0, "train");
    sample_call(sample, RECORD_ALLOC,
                (struct memory_record){LAYER_PTA, 0, SEGMENT, 512, linear, .owner = 1});
    sample_call(sample, RECORD_ALLOC,
                (struct memory_record){LAYER_PTA, 0, SEGMENT + MIB, 1024, linear});
    sample_call(sample, RECORD_ALLOC,
                (struct memory_record){LAYER_HAL, 0, GIB, MIB, .owner_module = 3});
    sample_call(sample, RECORD_ALLOC,
                (struct memory_record){LAYER_HAL, 0, 2 * GIB, 2 * MIB, .owner_module = 7});
    sample_summary(sample, NULL);

    const char *csv = made_view(sample, "owners", AS_CSV, (struct holder_options){{MOMENT_END}});
    assert_contains(csv, ",512,0.333333,1,\"PTA@ops@aten\"");
    assert_contains(csv, ",1024,0.666667,1,\"weights\"");
    assert_contains(csv, ",1048576,0.333333,1,\"HCCL\"");
    assert_contains(csv, ",2097152,0.666667,1,\"RUNTIME\"");
}

static void push_random_record(struct sample *sample, uint64_t *seed, uint32_t stacks)
{
    static const enum layer layers[] = {LAYER_HAL, LAYER_PTA, LAYER_PTA, LAYER_ATB,
                                        LAYER_TORCH_CPU};
    static const enum record_kind kinds[] = {RECORD_ALLOC, RECORD_ALLOC, RECORD_FREE,
                                             RECORD_FREE_FAILED, RECORD_REUSABLE};
    uint64_t address = (sample_random(seed) % 24) * MIB, size = sample_random(seed) % (4 * MIB);
    enum layer layer = layers[sample_random(seed) % COUNT_OF(layers)];
    uint32_t stack = sample_random(seed) % (stacks + 1);
    uint64_t choice = sample_random(seed) % 16;
    struct memory_record call = {layer, (int32_t)(size % 2),           address, size,
                                 stack, .awaits_stream = size % 3 == 0};

    sample->process = sample->tid = 1 + sample_random(seed) % sample->process_count;
    if (size % 5 == 0)
        call.totals = (struct pool_totals){true, address, size * 9, address};
    if (choice == 0)
        made_step_start(sample);
    else if (choice == 1)
        made_oom(sample, layer, size, stack);
    else if (choice == 2)
        sample_virtual(sample, size % VIRTUAL_CALL_COUNT, address, size, 1);
    else if (choice == 3)
        sample_push(sample, (struct record){RECORD_ACCESS, .access.address = address});
    else
        sample_call(sample, kinds[choice % COUNT_OF(kinds)], call);
}

static void assert_holdings_match_books(const struct sample *sample, enum moment_kind kind)
{
    holdings_free(&holdings);
    assert_int_equal(holders_at(&holdings, sample->summary, (struct moment){kind}), 0);
    assert_true(holdings.count);
    array_for_each (holding, &holdings) {
        uint64_t owned = 0;

        array_for_each (owner, &holding->owners)
            owned += owner->bytes;
        assert_int_equal(owned, holding->shares.bytes);
        assert_int_equal(owned, kind == MOMENT_PEAK ? holding->book->peak_bytes
                                                    : holding->book->live_bytes);
    }
}

static void views_agree_with_the_books_of_any_records(void **state)
{
    static const char *const names[] = {"holders",    "oom",         "fragmentation", "owners",
                                        "step-leaks", "fluctuation", "inefficient"};
    struct sample *sample = *state;
    struct filter filters[] = {{.layers = 0},
                               {.layers = 1 << LAYER_PTA},
                               {.from = {"A", NS_PER_MS}, .to = {"B", 2 * NS_PER_MS}},
                               {.layers = 0}};
    uint64_t seed = 7;

    assert_int_equal(step_choice_add(&filters[3].steps, "5-20"), 0);
    called_from(sample, "backward", TORCH "autograd/__init__.py", "main", "/job/train.py");
    called_from(sample, "step", TORCH "optim/adam.py", "main", "/job/train.py");
    made_line(sample, 1);
    sample_process(sample, 1, 0, "train");
    made_late_process(sample, 2);
    for (int i = 0; i < 3000; i++)
        push_random_record(sample, &seed, sample->stack_count);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        sample_summary(sample, &filters[i]);
        assert_holdings_match_books(sample, MOMENT_PEAK);
        assert_holdings_match_books(sample, MOMENT_END);
        for (size_t j = 0; j < COUNT_OF(names); j++)
            assert_non_null(made_view(sample, names[j], AS_TEXT, (struct holder_options){0}));
    }
    filter_free(&filters[3]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(the_peak_shows_what_is_gone_by_the_end_of_its_step),
        sample_test(a_time_includes_the_records_made_at_it),
        sample_test(filters_choose_the_books_and_blocks),
        sample_test(blocks_from_before_the_attach_are_shown_as_such),
        sample_test(the_innermost_known_frame_names_the_owner),
        sample_test(what_outlives_its_pass_is_a_gradient_or_state),
        sample_test(each_block_keeps_the_owner_that_its_record_gave),
        sample_test(views_agree_with_the_books_of_any_records),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    holdings_free(&holdings);
    return failures;
}
