#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "base/worker.h"
#include "sample_capture.h"
#include "scratch_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The parentheses keep CMocka's macro of the same name away. */
static void an_error_can_quote_the_previous_one(void **state __attribute__((unused)))
{
    errno = ENOENT;
    assert_int_equal((fail)("inner %d", 1), -1);
    (fail)("outer: %s", error_message());
    assert_string_equal(error_message(), "outer: inner 1");
    assert_int_equal(errno, ENOENT);
}

static void an_array_keeps_its_items_as_it_grows(void **state __attribute__((unused)))
{
    ARRAY(int) numbers = {0};
    int expected = 0;

    for (int i = 0; i < 1000; i++)
        assert_int_equal(array_push(&numbers, i), 0);
    array_for_each (number, &numbers)
        assert_int_equal(*number, expected++);
    assert_int_equal(expected, 1000);
    array_free(&numbers);
    assert_int_equal(numbers.count, 0);
}

static void a_map_agrees_with_a_plain_table(void **state __attribute__((unused)))
{
    struct map map = MAP_OF(uint64_t);
    uint64_t table[512] = {0}, seed = 1, *value;
    size_t count = 0, visited = 0;

    for (uint64_t round = 1; round < 100000; round++) {
        uint64_t index = sample_random(&seed) % COUNT_OF(table), key = index << 21;

        value = map_find(&map, key);
        assert_int_equal(value ? *value : 0, table[index]);
        count -= table[index] != 0;
        table[index] = sample_random(&seed) % 2 ? round : 0;
        count += table[index] != 0;
        if (table[index])
            *(uint64_t *)map_ensure(&map, key) = round;
        else
            map_remove(&map, key);
    }
    map_for_each (value, &map) {
        assert_int_equal(*value, table[map_key_of(value) >> 21]);
        visited++;
    }
    assert_int_equal(visited, count);
    map_clear(&map);
}

static void assert_written(void (*write_text)(FILE *, const char *), const char *text,
                           const char *expected)
{
    char written[128] = "";
    FILE *out = fmemopen(written, sizeof(written), "w");

    write_text(out, text);
    fclose(out);
    assert_string_equal(written, expected);
}

static void text_stays_text_in_each_output(void **state __attribute__((unused)))
{
    char *valid = text_copy_valid("a\xff\n");

    assert_string_equal(valid, "a\uFFFD\n");
    free(valid);
    assert_written(text_write_printable, "\033[2J\n\xc2\x9b\u00e9", "\\x1b[2J\\x0a\\x9b\u00e9");
    assert_written(text_write_json, "\"\\\n\xff", "\"\\\"\\\\\\u000a\uFFFD\"");
    assert_written(text_write_json, NULL, "null");
    assert_written(text_write_csv, "a,\"b\"", "\"a,\"\"b\"\"\"");
    assert_written(text_write_csv, " =1+1", "\"' =1+1\"");
}

static void labels_use_readable_units(void **state __attribute__((unused)))
{
    assert_string_equal(label_bytes(1023).text, "1023 B");
    assert_string_equal(label_bytes(1536).text, "1.5 KiB");
    assert_string_equal(label_bytes((1 << 20) - 1).text, "1.0 MiB");
    assert_string_equal(label_bytes(UINT64_MAX).text, "16.0 EiB");
    assert_string_equal(label_count(999).text, "999");
    assert_string_equal(label_count(1234567).text, "1,234,567");
    assert_string_equal(label_duration(2500000).text, "2.5 ms");
    assert_string_equal(label_duration(90 * NS_PER_SECOND).text, "1 min 30 s");
    assert_string_equal(label_duration(7260 * NS_PER_SECOND).text, "2 h 1 min");
}

static void only_whole_valid_values_parse(void **state __attribute__((unused)))
{
    static const char *const invalid[] = {"",     "-1",  " 1",  "1x",
                                          "0x10", "1e3", "nan", "99999999999999999999"};
    uint64_t value;

    assert_int_equal(parse_bytes("1.5k", &value), 0);
    assert_int_equal(value, 1536);
    assert_int_equal(parse_duration("2h", &value), 0);
    assert_int_equal(value, 7200 * NS_PER_SECOND);
    assert_int_equal(parse_duration("1.001s", &value), 0);
    assert_int_equal(value, 1001 * NS_PER_MS);
    assert_int_equal(parse_integer("10", 10, &value), 0);
    assert_int_equal(parse_integer("11", 10, &value), -1);
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        assert_int_equal(parse_integer(invalid[i], UINT64_MAX, &value), -1);
        assert_int_equal(parse_bytes(invalid[i], &value), -1);
        assert_int_equal(parse_duration(invalid[i], &value), -1);
    }
}

static void a_draft_gets_its_name_only_when_published(void **state __attribute__((unused)))
{
    struct folder scratch, inner;
    struct draft draft;
    struct stat status;

    scratch_open(&scratch);
    assert_int_equal(folder_open(&inner, &scratch, "a/b"), 0);
    assert_int_equal(draft_begin(&draft, &inner, "kept"), 0);
    assert_false(folder_has(&inner, "kept"));
    assert_int_equal(draft_publish(&draft), 0);
    assert_int_equal(fstatat(scratch.fd, "a/b/kept", &status, 0), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(folder_create_file(&inner, "kept"), -1);
    assert_int_equal(errno, EEXIST);

    assert_int_equal(draft_begin(&draft, &inner, "dropped"), 0);
    draft_discard(&draft);
    assert_false(folder_has(&inner, "dropped") || folder_has(&inner, draft.temporary_name));
    folder_close(&inner);
    scratch_remove(&scratch);
}

static void link_loops_and_pipes_are_refused(void **state __attribute__((unused)))
{
    struct folder scratch, inner;

    scratch_open(&scratch);
    assert_int_equal(folder_create_link(&scratch, "loop", "loop"), 0);
    assert_int_equal(folder_open(&inner, &scratch, "loop"), -1);
    assert_int_equal(mkfifoat(scratch.fd, "pipe", 0600), 0);
    assert_int_equal(open_handle(openat(scratch.fd, "pipe", O_PATH)), -1);
    scratch_remove(&scratch);
}

struct numbered_job {
    struct job job;
    int turn;
};

static void take_turn(struct job *job, void *turns)
{
    ((struct numbered_job *)job)->turn = (*(int *)turns)++;
}

static void a_worker_runs_and_returns_jobs_in_order(void **state __attribute__((unused)))
{
    struct numbered_job jobs[20];
    struct worker worker = {0};
    int turns = 0;

    assert_int_equal(worker_start(&worker, take_turn, &turns), 0);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        worker_submit(&worker, &jobs[i].job);
    worker_stop(&worker);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_ptr_equal(worker_collect(&worker), &jobs[i].job);
        assert_int_equal(jobs[i].turn, i);
    }
    assert_null(worker_collect(&worker));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_can_quote_the_previous_one),
        cmocka_unit_test(an_array_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_map_agrees_with_a_plain_table),
        cmocka_unit_test(text_stays_text_in_each_output),
        cmocka_unit_test(labels_use_readable_units),
        cmocka_unit_test(only_whole_valid_values_parse),
        cmocka_unit_test(a_draft_gets_its_name_only_when_published),
        cmocka_unit_test(link_loops_and_pipes_are_refused),
        cmocka_unit_test(a_worker_runs_and_returns_jobs_in_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
