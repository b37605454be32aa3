/* A capture is rolled, and its segments must say what the uncut one says. */
#include "capture/reader.h"
#include "ledger/carry.h"
#include "output/summary_json.h"
#include "sample_rolled.h"
#include "scratch_folder.h"
#include "workload_generator.h"

#include <cjson/cJSON.h>
#include <fcntl.h>
#include <unistd.h>

static cJSON *json_of(const struct summary *summary)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    assert_int_equal(summary_json_write(out, summary), 0);
    fclose(out);
    cJSON *json = cJSON_Parse(text);
    free(text);
    return json;
}

/* Compares one list of two summaries, without the members that `ignored` names. */
static void assert_same(const struct summary *whole, const struct summary *other, const char *list,
                        const char *const *ignored)
{
    const struct summary *summaries[] = {whole, other};
    char *texts[2];

    for (size_t i = 0; i < 2; i++) {
        cJSON *json = json_of(summaries[i]), *items = cJSON_GetObjectItem(json, list), *item;

        assert_non_null(items);
        cJSON_ArrayForEach(item, items) for (const char *const *key = ignored; key && *key; key++)
            cJSON_DeleteItemFromObject(item, *key);
        texts[i] = cJSON_Print(items);
        cJSON_Delete(json);
    }
    size_t same = 0;
    while (texts[0][same] && texts[0][same] == texts[1][same])
        same++;
    if (texts[0][same] != texts[1][same])
        fail_msg("%s: %.300s\nbut from segments: %.300s", list, texts[0] + same - MIN(same, 200),
                 texts[1] + same - MIN(same, 200));
    free(texts[0]);
    free(texts[1]);
}

static const struct listed_site *find_site(const struct summary *summary, uint64_t id)
{
    array_for_each (listed, &summary->sites)
        if (listed->id == id)
            return listed;
    fail_msg("a site is missing");
    return NULL;
}

static uint32_t new_stack(struct sample *sample, const char *function)
{
    uint32_t module = sample->module_count ?: sample_module(sample, "/job");
    uint32_t frame =
        sample_frame(sample, module, 16 * (uint64_t)sample->frame_count + 16, function, NULL, 0);

    return sample_stack(sample, false, (uint32_t[]){frame, 0});
}

static void push_any_call(struct sample *sample, uint64_t *seed)
{
    static const enum layer layers[] = {LAYER_HAL, LAYER_HAL, LAYER_PTA, LAYER_HEAP};
    uint64_t slot = sample_random(seed) % 24, choice = sample_random(seed) % 100;
    struct memory_record call = {layers[sample_random(seed) % 4], 0, 0x10000 * (slot + 1),
                                 0x1000 * (1 + sample_random(seed) % 15),
                                 1 + sample_random(seed) % 4};

    call.form = choice % 2                 ? FORM_PLAIN
                : call.layer == LAYER_HAL  ? FORM_HANDLE
                : call.layer == LAYER_HEAP ? FORM_MAPPED
                                           : FORM_PLAIN;
    call.address += call.form == FORM_MAPPED ? 0x1000 * (sample_random(seed) % 8) : 0;
    call.awaits_stream = call.layer == LAYER_PTA && choice % 3 == 0;
    sample->tid = 100 + sample_random(seed) % 2;
    if (choice < 40) {
        sample_push(sample, (struct record){RECORD_ALLOC, .memory = call});
    } else if (choice < 75) {
        sample_push(sample, (struct record){RECORD_FREE, .memory = call});
    } else if (choice < 80) {
        sample_push(sample, (struct record){RECORD_REUSABLE, .memory = call});
    } else {
        struct virtual_record other = {
            sample_random(seed) % VIRTUAL_CALL_COUNT, 0,         call.address, call.size,
            0x10000 * (1 + sample_random(seed) % 24), call.stack};
        sample_push(sample, (struct record){RECORD_VIRTUAL, .virtual_memory = other});
    }
}

static void any_calls_give_the_same_books(void **state)
{
    /* The table of steps has only those that are kept. */
    static const char *const kept_only[] = {"steps", NULL};
    static const char *const lists[] = {"processes", "books", "sites"};

    (void)state;
    for (uint64_t seed = 1, random; (random = seed * 0x9e3779b97f4a7c15) && seed <= 6; seed++) {
        struct sample *sample;
        struct rolled rolled;

        sample_set_up((void **)&sample);
        sample_process(sample, 100, 0, "job");
        for (int i = 0; i < 4; i++)
            new_stack(sample, "allocate");
        for (int i = 0; i < 6000; i++) {
            if (i % 100 == 0) {
                sample->tid = 100;
                sample_range_start(sample, STEP_MESSAGE);
            }
            push_any_call(sample, &random);
        }
        sample_end(sample);
        roll_sample(&rolled, sample, 5);
        assert_in_range(rolled.count, 3, 5);
        const struct summary *whole = sample_summary(sample, NULL);
        struct summary *all = rolled_summary(&rolled, 0), *later = rolled_summary(&rolled, 1);
        struct summary *last = rolled_summary(&rolled, rolled.count - 1);
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            assert_same(whole, all, lists[i], NULL);
            assert_same(whole, later, lists[i], kept_only);
            assert_same(whole, last, lists[i], kept_only);
        }
        assert_false(ledger_dropped(all->ledger)->any);
        assert_int_equal(ledger_dropped(last->ledger)->events + last->totals.events,
                         whole->totals.events);
        summary_free(all);
        summary_free(later);
        summary_free(last);
        rolled_release(&rolled);
        sample_tear_down((void **)&sample);
    }
}

static void the_last_segment_gives_the_verdicts_of_the_whole_run(void **state)
{
    unsigned sites = 0, same = 0, leaks = 0,
             count = (unsigned)strtoul(getenv("WORKLOADS") ?: "12", NULL, 10);
    unsigned missed = 0, false_alarms = 0;

    (void)state;
    for (uint64_t seed = 1; seed <= count; seed++) {
        struct sample *sample;
        struct rolled rolled;

        sample_set_up((void **)&sample);
        struct workload workload = workload_generate(sample, seed, (struct workload_wishes){0});
        roll_sample(&rolled, sample, 8);
        const struct summary *whole = sample_summary(sample, NULL);
        struct summary *last = rolled_summary(&rolled, rolled.count - 1);
        array_for_each (listed, &whole->sites) {
            const struct listed_site *carried = find_site(last, listed->id);
            const struct judgement *was = &listed->judgement, *is = &carried->judgement;
            bool is_leak =
                causes[workload.cause_by_stack[listed->site->stack]].verdict == VERDICT_LEAK;

            assert_int_equal(carried->site->live_bytes, listed->site->live_bytes);
            assert_int_equal(carried->site->allocations, listed->site->allocations);
            if (whole->step_source == STEPS_MSTX) {
                assert_int_equal(is->verdict, was->verdict);
                assert_true(is->bytes_per_step == was->bytes_per_step);
            }
            sites++;
            same += is->verdict == was->verdict;
            leaks += is_leak && was->verdict == VERDICT_LEAK;
            missed += is_leak && was->verdict == VERDICT_LEAK && is->verdict != VERDICT_LEAK;
            false_alarms += !is_leak && was->verdict != VERDICT_LEAK && is->verdict == VERDICT_LEAK;
        }
        summary_free(last);
        rolled_release(&rolled);
        sample_tear_down((void **)&sample);
    }
    printf("Same verdict: %u of %u sites. Leaks lost: %u of %u. New false alarms: %u.\n", same,
           sites, missed, leaks, false_alarms);
    assert_true(leaks > 10 && missed <= leaks / 20 && false_alarms <= sites / 200 &&
                same >= sites * 0.95);
}

static void train(struct sample *sample, bool with_optimizer)
{
    sample_process(sample, 100, 0, "job");
    uint32_t weights = new_stack(sample, "load"), batch = new_stack(sample, "next_batch");
    uint32_t layer = new_stack(sample, "forward"), leak = new_stack(sample, "keep_loss");
    uint64_t random = 1;

    sample_alloc(sample, 0, 0x1000, 1 << 20, weights);
    for (uint64_t step = 1; step <= 2000; step++) {
        sample->time += NS_PER_MS + sample_random(&random) % NS_PER_MS;
        sample_alloc(sample, 0, 0x200000, 512, batch);
        sample_alloc(sample, 0, 0x300000, 64, layer);
        sample_free(sample, 0x300000);
        if (step % 250 == 0 || step % 250 == 125)
            sample_alloc(sample, 0, 0x400000 + 0x1000 * step, 1000, leak);
        sample_free(sample, 0x200000);
        if (with_optimizer) {
            sample_label_start(sample, "Optimizer.step#SGD.step", 0);
            sample_label_end(sample);
        }
    }
    sample_end(sample);
}

static void check_training(struct sample *sample, enum step_source source)
{
    struct rolled rolled;

    train(sample, source == STEPS_OPTIMIZER);
    roll_sample(&rolled, sample, 17);
    assert_in_range(rolled.count, 8, 17);
    struct summary *last = rolled_summary(&rolled, rolled.count - 1);
    const struct listed_site *weights = &last->sites.items[0], *leak = &last->sites.items[1];
    assert_int_equal(last->step_source, source);
    assert_int_equal(last->step_count, 2000);
    assert_int_equal(weights->judgement.verdict, VERDICT_STARTUP);
    assert_int_equal(leak->site->live_bytes, 16 * 1000);
    assert_int_equal(leak->judgement.verdict, VERDICT_LEAK);
    assert_float_equal(leak->judgement.bytes_per_step, 1000 / 125, 0.3);
    summary_free(last);
    rolled_release(&rolled);
}

static void optimizer_steps_go_on_across_cuts(void **state)
{
    check_training(*state, STEPS_OPTIMIZER);
}

static void inferred_steps_go_on_across_cuts(void **state)
{
    check_training(*state, STEPS_INFERRED);
}

/* Every other record is a free that has yet to fail, so cuts fall between the two. */
static void a_free_that_fails_after_the_cut_is_taken_back(void **state)
{
    struct sample *sample = *state;
    struct rolled rolled;

    sample_process(sample, 100, 0, "job");
    sample_alloc(sample, 0, 0x1000, 4096, 0);
    for (uint64_t i = 0, random = 1; i < 2001; i++) {
        sample->time += sample_random(&random) % 1000;
        sample_free(sample, 0x1000 << i % 2);
        sample_free_failed(sample, 0x1000 << i % 2);
    }
    roll_sample(&rolled, sample, 11);
    assert_int_equal(rolled.cut_every % 2, 1);
    assert_in_range(rolled.count, 8, 11);
    for (size_t first = 0; first < rolled.count; first++) {
        struct summary *summary = rolled_summary(&rolled, first);
        const struct book *book = summary->books.items[0];

        assert_int_equal(book->live_bytes, 4096);
        assert_int_equal(book->frees + book->unmatched_frees, 0);
        assert_int_equal(book->failed, 2001);
        summary_free(summary);
    }
    rolled_release(&rolled);
}

static void a_late_name_reaches_each_segment_and_ended_workers_do_not(void **state)
{
    struct sample *sample = *state;
    struct rolled rolled;

    sample_process(sample, 100, 0, "job");
    sample_alloc(sample, 0, 0x1000, 1 << 20, new_stack(sample, NULL));
    for (uint32_t pid = 101; pid < 400; pid++) {
        sample_process(sample, pid, -1, "worker");
        sample_alloc(sample, 0, 0x1000, 64, new_stack(sample, "work"));
        sample_push(sample, (struct record){RECORD_PROCESS_END});
    }
    sample->process = 0;
    sample_push(sample, (struct record){RECORD_SYMBOL, .symbol = {1, "load"}});
    sample_end(sample);
    roll_sample(&rolled, sample, 4);
    assert_int_equal(rolled.count, 4);
    struct summary *last = rolled_summary(&rolled, 3);
    assert_string_equal(dictionary_frame(&last->dictionary, 1)->symbols.items->function, "load");
    assert_int_equal(last->processes.count + ledger_dropped(last->ledger)->processes, 300);
    assert_int_equal(last->dictionary.stacks.count, last->sites.count);
    summary_free(last);
    rolled_release(&rolled);
}

static void the_status_line_keeps_nothing_of_a_process_that_has_ended(void **state)
{
    struct ledger *ledger = ledger_new(&(struct ledger_options){.forgets_ended = true});
    const struct record records[] = {
        {RECORD_PROCESS, .process = 1},
        {RECORD_PROCESS, .process = 2},
        {RECORD_ALLOC, .process = 1, .memory = {.address = 64, .size = 100}},
        {RECORD_ALLOC, .process = 2, .memory = {.address = 64, .size = 7}},
        {RECORD_PROCESS_END, .process = 1},
        {RECORD_LOSS, .process = 1, .loss.events = 3},
        {RECORD_OOM_KILL, .process = 1},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_int_equal(ledger_push(ledger, &records[i]), 0);
    assert_null(ledger_process(ledger, 1));
    assert_int_equal(ledger_totals(ledger).live_device_bytes, 7);
    assert_int_equal(ledger_totals(ledger).lost_events, 3);
    ledger_free(ledger);
}

static void damaged_state_gives_a_summary(void **state)
{
    static const uint64_t odd[] = {0, 0, 1, 1, 1, 2, 3, 4096, UINT32_MAX, UINT64_MAX};
    struct sample *sample = *state;
    uint64_t seed = 7, values[MAX_CARRIED_VALUES];

    for (int i = 0; i < 4; i++)
        new_stack(sample, "allocate");
    for (uint32_t i = 0; i < 20000; i++) {
        if (i % 400 == 0)
            sample_process(sample, 100 + i, 0, "job");
        struct carried_record part = {sample_random(&seed) % CARRIED_RUN,
                                      sample_random(&seed) % 2,
                                      0,
                                      1 + sample_random(&seed) % 2,
                                      .address = 0x10000 * (sample_random(&seed) % 8),
                                      .count = sample_random(&seed) % 40,
                                      values};
        for (uint32_t value = 0; value < part.count; value++)
            values[value] = odd[sample_random(&seed) % COUNT_OF(odd)];
        sample_push(sample, (struct record){RECORD_CARRIED, .carried = part});
        if (i % 400 > 200)
            push_any_call(sample, &seed);
        if (i % 800 > 700)
            sample_range_start(sample, STEP_MESSAGE);
    }
    cJSON *json = json_of(sample_summary(sample, NULL));
    assert_int_equal(cJSON_GetArraySize(cJSON_GetObjectItem(json, "processes")), 50);
    cJSON_Delete(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_calls_give_the_same_books),
        cmocka_unit_test(the_last_segment_gives_the_verdicts_of_the_whole_run),
        sample_test(optimizer_steps_go_on_across_cuts),
        sample_test(inferred_steps_go_on_across_cuts),
        sample_test(a_free_that_fails_after_the_cut_is_taken_back),
        sample_test(a_late_name_reaches_each_segment_and_ended_workers_do_not),
        cmocka_unit_test(the_status_line_keeps_nothing_of_a_process_that_has_ended),
        sample_test(damaged_state_gives_a_summary),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
