/* Decoding CPython's objects, and placing its frames among native ones. */
#include "python/objects.h"
#include "stack/merge.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* One function's table in each format, with where dis.findlinestarts() says its lines begin. */
static const struct sample {
    unsigned minor;
    uint8_t bytes[128];
    size_t size;
    struct {
        uint32_t position, line;
    } starts[12];
} samples[] = {
    {8,
     {0, 1, 4, 1, 2, 255, 4, 127, 0, 127, 0, 48, 8, 1, 10, 1},
     16,
     {{0, 2}, {4, 3}, {6, 2}, {10, 304}, {18, 305}, {28, 306}}},
    {10,
     {4, 1, 2, 1, 4, 255, 0, 127, 0, 127, 8, 48, 10, 1, 4, 1},
     16,
     {{0, 2}, {2, 3}, {3, 2}, {5, 304}, {9, 305}, {14, 306}}},
    {12,
     {128, 0,   220, 8,   9, 136, 33, 216, 10, 11, 243, 3,  1,   9,   13,  128,
      65,  240, 92,  9,   0, 14,  15, 242, 0,  1,  5,   13, 136, 1,   220, 8,
      9,   136, 33,  141, 4, 240, 3,  1,   5,  13, 224, 11, 12,  128, 72},
     47,
     {{0, 1}, {1, 2}, {7, 3}, {8, 2}, {13, 304}, {18, 305}, {30, 304}, {31, 306}}},
};

static void lines_are_those_that_python_gives(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct line_table table = {sample->minor, sample->bytes, sample->size, false, 1};

        for (size_t i = 0; sample->starts[i].line; i++) {
            uint32_t position = sample->starts[i].position;
            assert_int_equal(python_line_at(&table, position), sample->starts[i].line);
            if (i)
                assert_int_equal(python_line_at(&table, position - 1), sample->starts[i - 1].line);
        }
    }
}

static void a_cut_table_gives_the_right_line_or_none(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        for (size_t size = 1; size < sample->size; size++) {
            uint8_t *bytes = memcpy(malloc(size), sample->bytes, size);
            struct line_table table = {sample->minor, bytes, size, true, 1};

            for (size_t i = 0; sample->starts[i].line; i++) {
                uint32_t line = python_line_at(&table, sample->starts[i].position);
                assert_true(!line || line == sample->starts[i].line);
            }
            free(bytes);
        }
    }
}

static void assert_decodes(uint8_t width, const void *characters, uint64_t length, size_t room,
                           const char *expected)
{
    static const struct python_layout layout = {.ascii_data = 40, .compact_data = 56};
    uint8_t object[96] = {[PY_STRING_STATE] = (uint8_t)(1 << 5 | width << 2)};
    char text[32];

    memcpy(object + PY_OBJECT_LENGTH, &length, sizeof(length));
    memcpy(object + layout.compact_data, characters, length * width);
    assert_true(python_decode_string(&layout, object, sizeof(object), text, room));
    assert_string_equal(text, expected);
    assert_false(python_decode_string(&layout, object, PY_STRING_STATE, text, room));
}

static void strings_of_each_width_become_utf8(void **state)
{
    (void)state;
    assert_decodes(1, "caf\xe9", 4, 32, "café");
    assert_decodes(2, u"训练", 2, 32, "训练");
    assert_decodes(4, U"a😀", 2, 32, "a😀");
    assert_decodes(2, u"训练", 2, 6, "训");
    assert_decodes(2, (uint16_t[]){'a', 0xdcff, 0xd800}, 3, 32, "a\xff\xef\xbf\xbd");
}

enum {
    OPERATOR = 1,
    EXTENSION,
    START,
    CALL,
    EVALUATOR,
    INNER,
    MIDDLE,
    OUTER
};

#define assert_merged(native, ...)                                                                 \
    check_merge(native, COUNT_OF(native), (uint32_t[]){__VA_ARGS__},                               \
                COUNT_OF(((uint32_t[]){__VA_ARGS__})))

static void check_merge(const uint32_t *native, uint32_t depth, const uint32_t *expected,
                        uint32_t expected_depth)
{
    static const uint8_t roles[OUTER] = {[CALL - 1] = FRAME_INTERPRETER,
                                         [EVALUATOR - 1] = FRAME_EVALUATOR};
    static const struct python_stack python = {
        PYTHON_WHOLE, 3, {INNER, MIDDLE, OUTER}, {false, true, true}};
    uint32_t merged[16];

    assert_int_equal(merge_stacks(native, depth, roles, &python, merged), expected_depth);
    assert_memory_equal(merged, expected, expected_depth * sizeof(*merged));
}

static void python_frames_stand_where_they_ran(void **state)
{
    const uint32_t whole[] = {OPERATOR, CALL, EVALUATOR, EXTENSION, CALL, EVALUATOR, CALL, START};
    const uint32_t one_unrecognised[] = {OPERATOR, EVALUATOR, EXTENSION, CALL, START};
    const uint32_t cut[] = {OPERATOR};

    (void)state;
    assert_merged(whole, OPERATOR, INNER, MIDDLE, EXTENSION, OUTER, START);
    assert_merged(one_unrecognised, OPERATOR, INNER, MIDDLE, OUTER, EXTENSION, START);
    assert_merged(cut, OPERATOR, INNER, MIDDLE, OUTER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_those_that_python_gives),
        cmocka_unit_test(a_cut_table_gives_the_right_line_or_none),
        cmocka_unit_test(strings_of_each_width_become_utf8),
        cmocka_unit_test(python_frames_stand_where_they_ran),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
