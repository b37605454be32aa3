/* The live books, fed with made-up records, and what is written from them. */
#include "output/live_outputs.h"
#include "sample_capture.h"

#include <malloc.h>

static struct live *live;
static uint64_t now;

static void push(struct record record)
{
    record.time = now;
    assert_int_equal(live_push(live, &record), 0);
}

static void add_process(uint32_t id)
{
    push((struct record){RECORD_PROCESS, .process = id, .new_process = {1000 + id, 1, -1}});
}

/* A size of 0 frees. */
static void call(uint32_t process, uint32_t stack, uint64_t address, uint64_t size)
{
    push((struct record){size ? RECORD_ALLOC : RECORD_FREE, .process = process,
                         .memory = {LAYER_HAL, size ? 0 : DEVICE_UNKNOWN, address, size, stack}});
}

static const struct live_view *after_a_second(void)
{
    now += NS_PER_SECOND;
    assert_int_equal(live_end_interval(live, now), 0);
    return live_look(live, now);
}

/* Stacks 1 and 2 end in the same line. Stack 3 is native. */
static int set_up(void **state)
{
    (void)state;
    live = live_new();
    now = 0;
    push((struct record){RECORD_START, .start = &(struct start_record){.stacks = true}});
    for (uint32_t id = 1; id <= 3; id++) {
        if (id < 3)
            push((struct record){RECORD_PYTHON_FRAME, .python_frame = {id, "f\"\n", "a.py", 7}});
        else
            push((struct record){RECORD_FRAME, .frame = {id, 0, 0xabc}});
        push((struct record){RECORD_STACK, .stack = {id, false, 1, &id}});
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    live_free(live);
    return 0;
}

static char *metrics_of(const struct live_view *view)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    metrics_write(out, view, &(struct metrics_source){"t", .recording = true});
    fclose(out);
    return text;
}

static void growth_is_the_leaks_and_not_the_swings(void **state)
{
    const struct live_view *view = NULL;

    (void)state;
    add_process(1);
    for (uint64_t second = 1; second <= 100; second++) {
        if (second > 1)
            call(1, 0, 1, 0);
        call(1, 1 + second % 2, second << 8, 1000);
        call(1, 3, 1, second * MIB); /* larger each time, and live at every look */
        view = after_a_second();
        assert_int_equal(view->books.items->growth.known, second >= 3);
    }
    assert_int_equal(view->growth_span, 30 * NS_PER_SECOND);
    assert_float_equal(view->books.items->growth.per_second, 1000, 0.01);
    assert_int_equal(view->growing.count, 1);
    assert_float_equal(view->growing.items->growth.per_second, 1000, 0.01);
    assert_int_equal(view->growing.items->live_bytes, 100 * 1000);
    char *text = metrics_of(view);
    assert_contains(text, "line=\"a.py:7 in f\\\"\\\\x0a\"} 1000\n");
    free(text);

    for (int i = 0; i < 31; i++)
        view = after_a_second();
    assert_int_equal(view->growing.count, 0);
}

static void a_line_gets_its_name_when_the_symbol_comes(void **state)
{
    (void)state;
    add_process(1);
    call(1, 3, 1, 1);
    assert_string_equal(after_a_second()->lines.items->text, "0xabc");
    push((struct record){RECORD_SYMBOL, .symbol = {3, "keep", "op.c", 12}});
    assert_string_equal(after_a_second()->lines.items->text, "keep op.c:12");
}

static void ended_processes_leave_only_their_counts(void **state)
{
    size_t settled = 0;

    (void)state;
    for (uint32_t id = 1; id <= 5000; id++) {
        add_process(id);
        call(id, 1, 1, MIB);
        push((struct record){RECORD_OOM, .process = id, .oom = {LAYER_HAL, 0, MIB}});
        push((struct record){RECORD_LOSS, .process = id, .loss = {2}});
        assert_int_equal(after_a_second()->books.count, 1);
        push((struct record){RECORD_PROCESS_END, .process = id});
        settled = id == 100 ? mallinfo2().uordblks : settled;
    }
    assert_in_range(mallinfo2().uordblks, 0, settled + 4096);
    const struct live_view *view = after_a_second();
    assert_int_equal(view->processes + view->books.count + view->devices.items->driver_bytes, 0);
    assert_int_equal(view->counters.ooms, 5000);
    assert_int_equal(view->devices.items->ooms, 5000);
    assert_int_equal(view->counters.lost_events, 10000);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void series_and_frames_are_bounded(void **state)
{
    const struct live_view *view = NULL;

    (void)state;
    for (uint64_t second = 1; second <= 3; second++) {
        for (uint32_t id = 1; id <= 300; id++) {
            if (second == 1)
                add_process(id);
            call(id, 1, second, id);
        }
        view = after_a_second();
    }
    char *text = metrics_of(view);
    assert_int_equal(count_of(text, "\nmsleaks_live_bytes{"), 256);
    assert_int_equal(count_of(text, "line="), 10);
    assert_contains(text, "books_left_out{tracer=\"t\"} 44\n");
    assert_contains(text, "device_live_bytes{tracer=\"t\",device=\"0\"} 135450\n");
    assert_lacks(text, "pid=\"1044\"");
    free(text);

    for (unsigned height = 1; height <= 40; height++) {
        size_t size;
        FILE *out = open_memstream(&text, &size);

        assert_int_equal(top_frame_write(out, view, &(struct frame_shape){height, height}), 0);
        fclose(out);
        assert_in_range(count_of(text, "\n"), height > 3 ? height - 3 : 1, height);
        free(text);
    }
}

#define live_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        live_test(growth_is_the_leaks_and_not_the_swings),
        live_test(a_line_gets_its_name_when_the_symbol_comes),
        live_test(ended_processes_leave_only_their_counts),
        live_test(series_and_frames_are_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
