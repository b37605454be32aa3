#include "base/error.h"
#include "capture/facts.h"
#include "capture/source_texts.h"
#include "output/view_visualize.h"
#include "output/visualize_write.h"
#include "sample_capture.h"

#include <sys/mman.h>
#include <unistd.h>

#define MUTATIONS 1500

static uint32_t stack_at(struct sample *sample, uint32_t line)
{
    uint32_t frame = sample_frame(sample, 1, (uint64_t)line * 16, "work", "/src/a.c", line);

    sample_push(sample, (struct record){RECORD_CALL_SITE, .call_site = {frame, 5, "callq 0x1"}});
    return sample_stack(sample, false, (uint32_t[]){frame, frame, 0});
}

static void begin(struct sample *sample)
{
    sample_process(sample, 41, -1, "job");
    sample_module(sample, "/bin/job");
}

/* It lasts 500 ns. */
static void call(struct sample *sample, struct api_record api)
{
    api.name = 1;
    api.start = sample->time - 500;
    api.correlation = 9;
    sample_push(sample, (struct record){RECORD_API_CALL, .api = api});
}

static void test_nested_and_failed_calls_count_once_or_not_at_all(void **state)
{
    struct sample *sample = *state;
    struct hotspots map;

    sample_push(sample, (struct record){RECORD_FACT, .fact = {FACT_API, ""}});
    begin(sample);
    sample_push(sample, (struct record){RECORD_NAME, .name = {1, "call"}});
    uint32_t stack = stack_at(sample, 7);
    for (enum api_category category = API_COPY; category <= API_LAUNCH; category++) {
        struct api_record api = {.category = category, .stack = stack, .bytes = 64};

        call(sample, api);
        api.status = 1;
        call(sample, api);
        call(sample, (struct api_record){.category = category,
                                         .stack = stack,
                                         .bytes = 64,
                                         .parent = 1,
                                         .repeats_parent = true});
    }
    call(sample, (struct api_record){.stack = stack, .ending = API_NEVER_RETURNED});
    call(sample, (struct api_record){.category = API_LAUNCH});
    uint32_t caller[] = {sample_frame(sample, 1, 0x900, "later", "/src/a.c", 9), 0};
    call(sample, (struct api_record){.stack = sample_stack(sample, true, caller)});
    assert_int_equal(hotspots_build(&map, sample_summary(sample, NULL), NULL), 0);

    struct hot_figures on_line = {{0, 0, 0, 1, 64, UINT64_C(6) * 500}};
    struct hot_figures unplaced = {{0, 0, 0, 1, 0, 500}};
    assert_memory_equal(&map.files.items->lines.items->figures, &on_line, sizeof(on_line));
    assert_memory_equal(&map.instructions.items->figures, &on_line, sizeof(on_line));
    assert_memory_equal(&map.unplaced, &unplaced, sizeof(unplaced));
    assert_int_equal(map.untimed_calls, 1);
    assert_int_equal(map.shallow_calls, 1);
    hotspots_free(&map);
}

static void test_layers_are_never_added(void **state)
{
    struct sample *sample = *state;
    struct hotspots map;

    begin(sample);
    uint32_t stack = stack_at(sample, 7);
    sample_alloc(sample, 0, 0x1000, 4096, stack);
    sample_push(sample,
                (struct record){RECORD_ALLOC, .memory = {LAYER_PTA, 0, 0x1000, 512, stack}});
    assert_int_equal(hotspots_build(&map, sample_summary(sample, NULL), NULL), 0);
    assert_int_equal(map.files.items->figures.of[HOT_BYTES], 512);
    assert_int_equal(map.other_layers, 1U << LAYER_HAL);
    hotspots_free(&map);

    struct filter filter = {.layers = 1U << LAYER_HAL};
    assert_int_equal(hotspots_build(&map, sample_summary(sample, &filter), NULL), 0);
    assert_int_equal(map.files.items->figures.of[HOT_BYTES], 4096);
    hotspots_free(&map);
}

static void test_a_text_is_shown_only_whole_and_unambiguous(void **state)
{
    const struct source_record first = {"a", SOURCE_STORED, 1, 4, 0, "ab"};
    const struct source_record second = {"a", SOURCE_STORED, 1, 4, 2, "cd"};
    const struct source_record denied = {"a", SOURCE_DENIED};
    const struct {
        struct source_record piece;
        const char *found;
    } steps[] = {
        {denied, "may not be read"},
        {first, "cut off"},
        {first, "cut off"},
        {second, "abcd"},
        {denied, "abcd"},
        {{"a", SOURCE_STORED, 2, 1, 0, "x"}, "differs"},
        {first, "differs"},
    };
    struct map texts = MAP_OF(struct source_text);
    const char *refusal;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        assert_int_equal(source_texts_add(&texts, &steps[i].piece), 0);
        const char *text = source_texts_find(&texts, "a", &refusal);
        assert_contains(text ?: refusal, steps[i].found);
    }
    source_texts_free(&texts);
}

static bool shows(const char *bytes, size_t size, enum notation notation, char **output)
{
    int fd = memfd_create("visualize", 0);
    size_t length;
    struct view_request request = {open_memstream(output, &length),
                                   .options = &(struct view_options){0}, .notation = notation};
    struct visualize data;

    assert_int_equal(write(fd, bytes, size), size);
    bool read = !visualize_read(&data, "x.bin", fd);
    if (read)
        assert_int_equal(visualize_view(&request, &data, &(struct hotspot_options){0}), 0);
    else
        assert_contains(error_message(), "cannot read x.bin");
    visualize_free(&data);
    fclose(request.out);
    close(fd);
    return read;
}

static char *write_map(const struct hotspots *map, size_t *size)
{
    char *bytes;
    FILE *out = open_memstream(&bytes, size);

    assert_int_equal(visualize_write(out, map), 0);
    fclose(out);
    return bytes;
}

static void test_a_count_beyond_32_bits_becomes_a_float(void **state)
{
    struct hot_figures many = {{UINT64_C(1) << 32}};
    struct hot_line line = {UINT32_MAX, "work", many};
    struct hot_file file = {"a.c", .lines = {&line, 1}};
    struct hotspots map = {.total = many, .files = {&file, 1}};
    const char *wanted[] = {"\"Allocations\":2,", "\"Allocations\":[4294967296.0]",
                            "\"Line\":7295"};
    size_t size;
    char *bytes = write_map(&map, &size);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        assert_non_null(memmem(bytes, size, wanted[i], strlen(wanted[i])));
    free(bytes);
}

static void test_any_bytes_give_tables_or_an_error(void **state)
{
    static const char likely[] = "\"[]{},:0-9e.x\\\xff";
    struct sample *sample = *state;
    uint64_t seed = 1, readable = 0;
    struct hotspots map;
    size_t size;

    begin(sample);
    sample_alloc(sample, 0, 0x1000, 4096, stack_at(sample, 2));
    sample_alloc(sample, 0, 0x2000, 4096, stack_at(sample, 3));
    assert_int_equal(hotspots_build(&map, sample_summary(sample, NULL), NULL), 0);
    char *bytes = write_map(&map, &size), *output;
    for (unsigned i = 0; i < MUTATIONS; i++) {
        size_t at = sample_random(&seed) % (size - BLOCK_PATH_SIZE);
        at += at < sizeof(struct block_header) ? 0 : BLOCK_PATH_SIZE;
        char kept = bytes[at];

        bytes[at] = likely[sample_random(&seed) % sizeof(likely)];
        if (shows(bytes, i % 10 ? size : at, i % 2 ? AS_JSON : AS_TEXT, &output) && i % 2) {
            cJSON *document = cJSON_Parse(output);

            assert_non_null(document);
            cJSON_Delete(document);
            readable++;
        }
        free(output);
        bytes[at] = kept;
    }
    assert_in_range(readable, 1, MUTATIONS / 2 - 1);
    free(bytes);
    hotspots_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(test_nested_and_failed_calls_count_once_or_not_at_all),
        sample_test(test_layers_are_never_added),
        cmocka_unit_test(test_a_text_is_shown_only_whole_and_unambiguous),
        cmocka_unit_test(test_a_count_beyond_32_bits_becomes_a_float),
        sample_test(test_any_bytes_give_tables_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
