/* --step-on, --steps and the steps view. */
#include "base/error.h"
#include "output/steps_json.h"
#include "output/terminal.h"
#include "sample_capture.h"

static char output[1 << 16];

static const struct summary *with_rule(struct sample *sample, const char *rule)
{
    return sample_summary_with(sample, (struct summary_options){.step_on = rule});
}

static const char *printed(const struct summary *summary, bool by_step, bool json)
{
    FILE *out = fmemopen(output, sizeof(output), "w");

    assert_int_equal(
        json ? steps_json_write(out, summary)
             : terminal_report(out, summary, &(struct terminal_options){.by_step = by_step}),
        0);
    fclose(out);
    return output;
}

static void rules_and_choices_are_parsed(void **state)
{
    static const char *const bad_rules[] = {
        "",        "mstx:",      "python:", "symbol:lib", "symbol::f", "symbol:lib:",
        "every:0", "every:soon", "step"};
    static const char *const bad_choices[] = {"",  "0",   "-3",    "5-3",
                                              "a", "1-b", "1-2-3", "4294967296"};
    struct step_choice choice = {0};
    struct step_rule rule;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad_rules); i++)
        assert_int_equal(step_rule_parse(&rule, bad_rules[i]), -1);
    assert_int_equal(step_rule_parse(&rule, "symbol:libop.so:a::b"), 0);
    assert_string_equal(rule.library, "libop.so");
    assert_string_equal(rule.name, "a::b");
    for (size_t i = 0; i < COUNT_OF(bad_choices); i++)
        assert_int_equal(step_choice_add(&choice, bad_choices[i]), -1);
    assert_false(step_choice_add(&choice, "2") || step_choice_add(&choice, "4-5") ||
                 step_choice_add(&choice, "9-"));
    assert_int_equal(step_choice_count(&choice, 1, 10), 5);
    array_free(&choice.spans);
}

static void any_range_mark_or_label_can_be_a_step(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_range_start(sample, "step start");
    for (uint64_t i = 1; i <= 3; i++) {
        sample_push(sample, (struct record){RECORD_MARK, .mark = {"tick"}});
        sample_range_start(sample, "request");
        sample_alloc(sample, 0, 10 * i, 1, 0);
        sample_label_start(sample, "label", 0);
        sample_range_end(sample);
        sample_alloc(sample, 0, 10 * i + 1, 10, 0);
        sample_label_end(sample);
        sample_alloc(sample, 0, 10 * i + 2, 100, 0);
    }
    static const struct {
        const char *rule;
        uint64_t allocated;
    } cases[] = {{"mstx:tick", 111}, {"mstx:request", 1}, {"mstx:label", 10}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct summary *summary = with_rule(sample, cases[i].rule);

        assert_int_equal(summary->step_source, STEPS_CUSTOM);
        assert_int_equal(summary->step_count, 3);
        array_for_each (row, &summary->books.items[0]->steps.rows)
            assert_int_equal(row->turnover.allocated, cases[i].allocated);
    }
    assert_int_equal(with_rule(sample, "mstx:tock")->step_source, STEPS_NONE);
    assert_contains(printed(sample->summary, false, false), "mstx:tock matched nothing");
}

static void a_symbol_works_only_if_it_was_recorded(void **state)
{
    struct sample *sample = *state;

    sample_push(sample, (struct record){RECORD_START,
                                        .start = &(struct start_record){.step_on = "symbol:a:b"}});
    sample_process(sample, 41, -1, "job");
    sample_range_start(sample, "step start");
    sample_push(sample, (struct record){RECORD_STEP_CALL});
    sample_push(sample, (struct record){RECORD_STEP_CALL});

    assert_int_equal(with_rule(sample, NULL)->step_count, 2);
    assert_int_equal(with_rule(sample, "symbol:a:b")->step_count, 2);
    assert_int_equal(with_rule(sample, "auto")->step_source, STEPS_MSTX);
    assert_null(summary_build("x.mslk", sample->fd,
                              &(struct summary_options){.step_on = "symbol:a:c"}, NULL));
    assert_contains(error_message(), "needs a probe");
}

static void time_makes_steps_or_windows(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 41, -1, "job");
    sample_alloc(sample, 0, 1, 10, 0);
    sample->time = 7500 * NS_PER_MS;
    sample_alloc(sample, 0, 2, 20, 0);
    sample->time = 30500 * NS_PER_MS;
    sample_end(sample);

    const struct summary *summary = with_rule(sample, "every:5s");
    assert_int_equal(summary->step_count, 7);
    assert_int_equal(summary->books.items[0]->steps.rows.items[1].step, 2);

    summary = with_rule(sample, NULL);
    assert_int_equal(summary->step_count, 0);
    assert_int_equal(summary->books.items[0]->steps.rows.items[1].step, 4);
    assert_int_equal(summary->sites.items[0].site->live_steps, 0);
    assert_contains(printed(summary, true, false), "in each window of 2.0 s");
    assert_contains(printed(summary, true, true), "\"window_ns\":2000000000");
}

/* A digit allocates on that line of Server.handle, `o` outside it. `S` and `s` are samples. */
static uint32_t count_calls(void **state, const char *first_call, const char *call)
{
    assert_int_equal(sample_set_up(state), 0);
    struct sample *sample = *state;
    uint32_t loop = sample_python_frame(sample, "main", "s.py", 30);

    for (uint32_t line = 1; line <= 9; line++)
        sample_python_stack(
            sample, PYTHON_WHOLE,
            (uint32_t[]){sample_python_frame(sample, "Server.handle", "s.py", line), loop, 0});
    uint32_t outside = sample_python_stack(sample, PYTHON_WHOLE, (uint32_t[]){loop, 0});
    sample_process(sample, 41, -1, "python");
    for (int i = 0; i < 7; i++) {
        for (const char *letter = i ? call : first_call; *letter; letter++) {
            if (*letter == 's' || *letter == 'S')
                sample_python_sample(sample, *letter == 's' ? outside : 1);
            else
                sample_alloc(sample, 0, sample->time, 1,
                             *letter == 'o' ? outside : (uint32_t)(*letter - '0'));
        }
    }
    assert_int_equal(with_rule(sample, "python:andle")->step_count, 0);
    uint32_t count = with_rule(sample, "python:Server.handle")->step_count;
    assert_int_equal(with_rule(sample, "python:handle")->step_count, count);
    assert_int_equal(sample_tear_down(state), 0);
    return count;
}

static void calls_of_a_python_function_are_told_apart(void **state)
{
    static const char *const cases[][2] = {
        {"o2", "o2"},        {"2", "2"},           {"23", "23"},     {"123", "23"},
        {"2343435", "2345"}, {"o23234", "o23234"}, {"o222", "o222"}, {"2223", "2223"},
        {"23s", "23"},       {"sS23", "sS23"},     {"sS", "sS"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (count_calls(state, cases[i][0], cases[i][1]) != 7)
            fail_msg("wrong count for %s, then %s", cases[i][0], cases[i][1]);
}

/* Each step frees the last one's buffer and keeps a block. The fourth also makes a table. */
static void push_six_steps(struct sample *sample)
{
    for (uint32_t line = 1; line <= 3; line++)
        sample_python_stack(sample, PYTHON_WHOLE,
                            (uint32_t[]){sample_python_frame(sample, "step", "t.py", line), 0});
    sample_process(sample, 41, -1, "job");
    sample_free(sample, 0xdead);
    sample_alloc(sample, 0, 100, 1000, 1);
    for (uint64_t step = 1; step <= 6; step++) {
        sample_range_start(sample, "step start");
        sample_free(sample, 100 + step - 1);
        sample_alloc(sample, 0, 100 + step, 1000, 1);
        sample_alloc(sample, 0, 200 + step, 10, 2);
        if (step == 4)
            sample_alloc(sample, 0, 300, 500, 3);
        sample_range_end(sample);
    }
}

static const struct summary *with_steps(struct sample *sample, struct step_span *span)
{
    struct summary_options options = {.filter.steps.spans = {span, 1}, .compares_sites = true};

    return sample_summary_with(sample, options);
}

static void chosen_steps_keep_their_blocks_to_the_end(void **state)
{
    push_six_steps(*state);

    const struct summary *summary = with_steps(*state, &(struct step_span){2, 3});
    const struct book *book = summary->books.items[0];
    assert_int_equal(summary->step_count, 6);
    assert_int_equal(summary->sites.count, 2);
    assert_int_equal(summary->totals.events, 10);
    assert_int_equal(book->allocations, 4);
    assert_int_equal(book->frees, 2);
    assert_int_equal(book->unmatched_frees, 0);
    assert_int_equal(book->live_bytes, 20);
    assert_int_equal(book->peak_bytes, 1020);
    assert_int_equal(book->steps.rows.count, 2);
    assert_int_equal(book->steps.rows.items[0].turnover.freed, 1000);
    assert_int_equal(book->steps.rows.items[0].peak, 1020);

    assert_contains(with_steps(*state, &(struct step_span){7, 9})->step_warning, "has 6 steps");
}

static void the_view_names_the_sites_that_differ(void **state)
{
    push_six_steps(*state);

    const struct summary *summary =
        sample_summary_with(*state, (struct summary_options){.compares_sites = true});
    array_for_each (row, &summary->books.items[0]->steps.rows)
        assert_int_equal(row->changed_sites, row->step == 4 || row->step == 5);
    assert_contains(printed(summary, true, false), "+500 B               t.py:3 in step");

    /* The step before need not be chosen. */
    summary = with_steps(*state, &(struct step_span){5, 5});
    assert_contains(printed(summary, true, false), "-500 B               t.py:3 in step");
    assert_contains(printed(summary, true, true),
                    "\"allocated_bytes\":0,\"freed_bytes\":0,\"allocated_bytes_before\":500");
    assert_contains(output, "\"file\":\"t.py\",\"line\":3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_and_choices_are_parsed),
        sample_test(any_range_mark_or_label_can_be_a_step),
        empty_sample_test(a_symbol_works_only_if_it_was_recorded),
        sample_test(time_makes_steps_or_windows),
        cmocka_unit_test(calls_of_a_python_function_are_told_apart),
        sample_test(chosen_steps_keep_their_blocks_to_the_end),
        sample_test(the_view_names_the_sites_that_differ),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
