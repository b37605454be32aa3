/* Each test writes one iteration of training as a string of the letters in run_letter(). */
#include "sample_capture.h"

#define LINES 16
#define FORWARD_BYTES 100

static int set_up(void **state)
{
    if (sample_set_up(state))
        return -1;
    for (uint32_t line = 1; line <= LINES; line++)
        sample_python_stack(*state, PYTHON_WHOLE,
                            (uint32_t[]){sample_python_frame(*state, "train", "t.py", line), 0});
    sample_process(*state, 41, -1, "python");
    return 0;
}

static void allocate(struct sample *sample, uint64_t size, uint32_t line)
{
    sample_alloc(sample, 0, sample->time, size, line);
}

static void run_letter(struct sample *sample, char letter)
{
    switch (letter) {
    case 'w': /* weights */
        return allocate(sample, 5000, 1);
    case 'f': /* a forward pass, and another on a different line */
    case 'g':
        return allocate(sample, FORWARD_BYTES, 2 + (letter == 'g'));
    case 'o': /* the optimizer's own */
        return allocate(sample, 1, 4);
    case 'b': /* by a background thread */
        sample->tid++;
        allocate(sample, 1, 5);
        sample->tid--;
        return;
    case 'S': /* SGD from two lines, and Adam */
    case 'T':
        return sample_label_start(sample, "Optimizer.step#SGD.step", 6 + (letter == 'T'));
    case 'A':
        return sample_label_start(sample, "Optimizer.step#Adam.step", 8);
    case 'Z':
        return sample_label_start(sample, "Optimizer.zero_grad#SGD.zero_grad", 9);
    case 'L':
        return sample_label_start(sample, "enumerate(DataLoader)#_Iter.__next__", 10);
    case '.':
        return sample_label_end(sample);
    default: /* a pause */
        sample->time += 20 * NS_PER_MS;
    }
}

static void run(struct sample *sample, const char *letters, unsigned times)
{
    while (times--)
        for (const char *letter = letters; *letter; letter++)
            run_letter(sample, *letter);
}

static const struct summary *assert_steps(struct sample *sample, uint32_t count)
{
    const struct summary *summary = sample_summary(sample, NULL);

    assert_int_equal(summary->step_source, STEPS_OPTIMIZER);
    assert_int_equal(summary->step_count, count);
    return summary;
}

static void each_iteration_is_one_step(void **state)
{
    static const char *const iterations[] = {
        "Z.fSo.",    "fSoTo..", "fAoSo.o.",     /* plain, subclassed and wrapped */
        "fSo.Ao.",   "fSo.To.", "fSo.So.So.",   /* several, by label, by line and in a loop */
        "fSo.Z.So.", "fS.bS.",  "Z.fSo.Z.gTo.", /* with zero_grad, noise, and work between */
        "fSLo..",    "L.S.",    "Z._S.",        /* a label inside; no allocations in sight */
        "_S.S.",     "ZfSo",    "ZfSoAo",       /* nor between two; no ends */
        "ZfSoTo",
    };
    static const unsigned counts[] = {2, 3, 50};

    for (size_t i = 0; i < COUNT_OF(iterations) * COUNT_OF(counts); i++) {
        const char *iteration = iterations[i / COUNT_OF(counts)];
        unsigned count = counts[i % COUNT_OF(counts)];

        assert_int_equal(set_up(state), 0);
        run(*state, iteration, count);
        if (sample_summary(*state, NULL)->step_count != count)
            fail_msg("%u of %s made %u steps", count, iteration,
                     sample_summary(*state, NULL)->step_count);
        assert_int_equal(sample_tear_down(state), 0);
    }
}

static void start_up_and_teardown_are_in_no_step(void **state)
{
    run(*state, "w", 3);
    run(*state, "fZ.gS.", 4);
    run(*state, "w", 1);

    const struct book *book = assert_steps(*state, 4)->books.items[0];
    assert_int_equal(book->steps.rows.count, 4);
    array_for_each (row, &book->steps.rows)
        assert_int_equal(row->turnover.allocated, 2 * FORWARD_BYTES);
}

static void an_attach_in_mid_call_is_harmless(void **state)
{
    run(*state, "o.", 1);
    run(*state, "fSo.", 5);
    assert_steps(*state, 5);
}

static void a_warm_up_loop_keeps_its_last_step(void **state)
{
    run(*state, "fS.", 3);
    run(*state, "gT.", 4);
    run(*state, "fA.", 2);
    assert_steps(*state, 9);
}

static void one_optimizer_stepped_from_two_lines_is_not_two(void **state)
{
    run(*state, "fS.fT.", 5);
    assert_steps(*state, 10);
}

static void an_optimizer_that_runs_now_and_then_adds_no_steps(void **state)
{
    run(*state, "fS.fS.fS.gA.", 4);
    assert_steps(*state, 12);
}

static void a_descheduled_thread_does_not_split_an_iteration(void **state)
{
    run(*state, "fS.S.fS._S.fS.S.", 1);
    assert_steps(*state, 3);
}

static void a_loop_of_bare_calls_is_not_one_iteration(void **state)
{
    run(*state, "S.", 100);
    assert_steps(*state, 100);
}

static void a_missed_end_does_not_swallow_later_steps(void **state)
{
    run(*state, "fS.fSfS.fS.", 1);
    assert_steps(*state, 4);
}

static void mstx_steps_come_first_and_a_loader_last(void **state)
{
    struct sample *sample = *state;

    run(sample, "fS.", 6);
    sample_process(sample, 42, -1, "loader");
    run(sample, "fg", 100);
    assert_int_equal(assert_steps(sample, 6)->processes.items[1]->steps.latest, 100);

    sample->process = 1;
    sample_range_start(sample, "step start");
    assert_int_equal(sample_summary(sample, NULL)->step_source, STEPS_MSTX);
    assert_int_equal(sample->summary->step_count, 1);
}

#define training_test(test) cmocka_unit_test_setup_teardown(test, set_up, sample_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_iteration_is_one_step),
        training_test(start_up_and_teardown_are_in_no_step),
        training_test(an_attach_in_mid_call_is_harmless),
        training_test(a_warm_up_loop_keeps_its_last_step),
        training_test(one_optimizer_stepped_from_two_lines_is_not_two),
        training_test(an_optimizer_that_runs_now_and_then_adds_no_steps),
        training_test(a_descheduled_thread_does_not_split_an_iteration),
        training_test(a_loop_of_bare_calls_is_not_one_iteration),
        training_test(a_missed_end_does_not_swallow_later_steps),
        training_test(mstx_steps_come_first_and_a_loader_last),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
