#include "base/error.h"
#include "capture/format.h"
#include "capture/reader.h"
#include "output/export.h"
#include "output/summary_json.h"
#include "output/terminal.h"
#include "sample_capture.h"
#include "scratch_folder.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#define FILE_HEADER_SIZE 12
#define CHUNK_HEADER_SIZE 16

static const struct start_record start = {
    SAMPLE_WALL_NS,
    SAMPLE_STAMP,
    "node",
    "6.1",
    "aarch64",
    NULL,
    {true, true, {[0] = 5, [15] = UINT64_C(1) << 63}},
    true,
    20,
    30,
    "mstx:a label",
    5000000,
};
static const uint32_t frames[] = {2, 3, 1};

static const struct record every_kind[] = {
    {RECORD_START, .start = &start},
    {RECORD_PROCESS, 1, 1, .new_process = {41, 40, -1, true, "python train.py"}},
    {RECORD_PROCESS, 1, 2, .new_process = {42, 41, INT32_MAX, false, ""}},
    {RECORD_MODULE, 2, .module = {1, "/lib/libop.so", "abcd"}},
    {RECORD_MAPPING, 3, 1, .mapping = {1, 0x7f0000001000, 0x7f0000002000, 0x7f0000000000}},
    {RECORD_FRAME, 4, .frame = {1, 1, 0x1234}},
    {RECORD_FRAME, 4, .frame = {2, 0, UINT64_MAX}},
    {RECORD_PYTHON_FRAME, 5, .python_frame = {3, "Model.forward", "train.py", 88, 80}},
    {RECORD_PYTHON_FRAME, 5, .python_frame = {4}},
    {RECORD_STACK, 5, .stack = {1, true, 3, frames, PYTHON_CUT}},
    {RECORD_PYTHON_SAMPLE, 5, 1, 43, .sampled_stack = 1},
    {RECORD_RANGE_START, 5, 1, 43, .mark = {"a label", false, MARK_RECORD_FUNCTION, 1}},
    {RECORD_RANGE_END, 5, 1, 43, .mark.source = MARK_RECORD_FUNCTION},
    {RECORD_STEP_CALL, 5, 1, 43},
    {RECORD_RANGE_START, 6, 1, 43, .mark = {"step start"}},
    {RECORD_ALLOC, 7, 1, 43,
     .memory = {LAYER_HAL, 2, UINT64_MAX, 4096, 1, false, 0, PAGE_GIANT, 1, 255}},
    {RECORD_ALLOC, 8, 2, 42, .memory = {LAYER_TORCH_CPU, DEVICE_HOST, 64, 1, 0, true}},
    {RECORD_ALLOC_FAILED, 9, 1, 43, .memory = {LAYER_HAL, 1023, 0, UINT64_MAX, 1, false, 6}},
    {RECORD_FREE, 10, 1, 43, .memory = {.address = UINT64_MAX}},
    {RECORD_FREE_FAILED, 11, 1, 43, .memory = {.address = UINT64_MAX, .status = 17}},
    {RECORD_MARK, 12, 1, 43, .mark = {NULL, true}},
    {RECORD_RANGE_END, 13, 1, 43},
    {RECORD_LAUNCH, 14, 1, 44, .launch = {0xabc, 0xdef, 8, "Add"}},
    {RECORD_RUNTIME_INIT, 15, 1, 41},
    {RECORD_RUNTIME_FINALIZE, 16, 1, 41},
    {RECORD_SYMBOL, 17, .symbol = {1, "keep", "op.c", 12, true, 0x34}},
    {RECORD_LOSS, 18, 1, .loss = {99, 10}},
    {RECORD_GAP, 19, .gap = {41, 1, 3, true}},
    {RECORD_NOTICE, 20, .notice = {"something was not traced", true}},
    {RECORD_PROCESS_END, 21, 1},
    {RECORD_END, UINT64_C(1) << 60},
};

static void assert_same_text(const char *actual, const char *expected)
{
    assert_string_equal(actual ?: "(null)", expected ?: "(null)");
}

#define SAME(field) assert_int_equal(actual->field, expected->field)
#define SAME_TEXT(field) assert_same_text(actual->field, expected->field)

static void assert_same_start(const struct start_record *actual,
                              const struct start_record *expected)
{
    SAME(wall_ns), SAME(stamp), SAME(stacks), SAME(c_depth), SAME(python_depth);
    SAME_TEXT(host), SAME_TEXT(kernel), SAME_TEXT(architecture), SAME_TEXT(tool_version);
    SAME_TEXT(step_on), SAME(python_sample_ns);
    SAME(devices.restricted), SAME(devices.host);
    assert_memory_equal(actual->devices.numbered, expected->devices.numbered, MAX_DEVICES / 8);
}

static void assert_same_record(const struct record *actual, const struct record *expected)
{
    SAME(kind), SAME(time), SAME(process), SAME(tid);
    switch (expected->kind) {
    case RECORD_START:
        assert_same_start(actual->start, expected->start);
        break;
    case RECORD_PROCESS:
        SAME(new_process.pid), SAME(new_process.parent_pid), SAME(new_process.rank);
        SAME(new_process.attached_late), SAME_TEXT(new_process.command);
        break;
    case RECORD_MODULE:
        SAME(module.id), SAME_TEXT(module.path), SAME_TEXT(module.build_id);
        break;
    case RECORD_MAPPING:
        SAME(mapping.module), SAME(mapping.start), SAME(mapping.end), SAME(mapping.bias);
        break;
    case RECORD_FRAME:
        SAME(frame.id), SAME(frame.module), SAME(frame.address);
        break;
    case RECORD_SYMBOL:
        SAME(symbol.frame), SAME_TEXT(symbol.function), SAME_TEXT(symbol.file);
        SAME(symbol.line), SAME(symbol.inlined), SAME(symbol.offset);
        break;
    case RECORD_PYTHON_FRAME:
        SAME(python_frame.id), SAME_TEXT(python_frame.function), SAME_TEXT(python_frame.file);
        SAME(python_frame.line), SAME(python_frame.first_line);
        break;
    case RECORD_PYTHON_SAMPLE:
        SAME(sampled_stack);
        break;
    case RECORD_STACK:
        SAME(stack.id), SAME(stack.cut), SAME(stack.depth), SAME(stack.python);
        assert_memory_equal(actual->stack.frames, frames, sizeof(frames));
        break;
    case RECORD_ALLOC ... RECORD_FREE_FAILED:
        SAME(memory.layer), SAME(memory.device), SAME(memory.address), SAME(memory.size);
        SAME(memory.stack), SAME(memory.stack_lost), SAME(memory.status), SAME(memory.page);
        SAME(memory.space), SAME(memory.owner_module);
        break;
    case RECORD_MARK:
    case RECORD_RANGE_START:
    case RECORD_RANGE_END:
        SAME_TEXT(mark.message), SAME(mark.unreadable), SAME(mark.source), SAME(mark.stack);
        break;
    case RECORD_LAUNCH:
        SAME(launch.handle), SAME(launch.stream), SAME(launch.blocks), SAME_TEXT(launch.name);
        break;
    case RECORD_LOSS:
        SAME(loss.events), SAME(loss.since);
        break;
    case RECORD_GAP:
        SAME(gap.pid), SAME(gap.module), SAME(gap.since), SAME(gap.hides_blocks);
        break;
    case RECORD_NOTICE:
        SAME_TEXT(notice.text);
        SAME(notice.hides_events);
        break;
    default:
        break;
    }
}

static int check_next_record(void *count, const struct record *record)
{
    size_t index = (*(size_t *)count)++;

    assert_in_range(index, 0, COUNT_OF(every_kind) - 1);
    assert_same_record(record, &every_kind[index]);
    return 0;
}

/* How many records were read, each as it was written, or -1. */
static int read_back(const struct sample *sample)
{
    uint64_t length = CAPTURE_WHOLE_FILE;
    size_t count = 0;

    if (capture_read("x.mslk", sample->fd, &length, &(struct sink){check_next_record, &count},
                     NULL))
        return -1;
    return (int)count;
}

/* With `chunk_ends`, each record gets a chunk of its own. Gives the file's size. */
static off_t write_every_kind(struct sample *sample, off_t *chunk_ends)
{
    for (size_t i = 0; i < COUNT_OF(every_kind); i++) {
        assert_int_equal(capture_writer_push(sample->writer, &every_kind[i]), 0);
        if (!chunk_ends)
            continue;
        assert_int_equal(capture_writer_flush(sample->writer), 0);
        chunk_ends[i] = lseek(sample->fd, 0, SEEK_END);
    }
    assert_int_equal(capture_writer_flush(sample->writer), 0);
    assert_int_equal(capture_writer_size(sample->writer), lseek(sample->fd, 0, SEEK_END));
    return lseek(sample->fd, 0, SEEK_END);
}

static void put_bytes(const struct sample *sample, off_t offset, const void *bytes, size_t size)
{
    assert_int_equal(pwrite(sample->fd, bytes, size, offset), size);
}

static void flip_bit(const struct sample *sample, off_t offset)
{
    uint8_t byte;

    assert_int_equal(pread(sample->fd, &byte, 1, offset), 1);
    byte ^= 1 << offset % 8;
    put_bytes(sample, offset, &byte, 1);
}

/* Makes the file end with a well-formed chunk of any bytes. */
static void put_last_chunk(const struct sample *sample, off_t offset, const void *records,
                           size_t size)
{
    uint8_t stored[2048];
    size_t stored_size = ZSTD_compress(stored, sizeof(stored), records, size, 1);

    assert_false(ZSTD_isError(stored_size));
    struct chunk_header header = chunk_header_for(stored, stored_size, offset);
    assert_int_equal(ftruncate(sample->fd, offset), 0);
    put_bytes(sample, offset, &header, sizeof(header));
    put_bytes(sample, offset + CHUNK_HEADER_SIZE, stored, stored_size);
}

static void assert_refused(const struct sample *sample, const char *reason)
{
    assert_null(summary_build("x.mslk", sample->fd, NULL, NULL));
    assert_contains(error_message(), reason);
}

static void every_kind_of_record_comes_back(void **state)
{
    write_every_kind(*state, NULL);
    assert_int_equal(read_back(*state), COUNT_OF(every_kind));
}

static void a_capture_cut_at_any_byte_keeps_its_whole_chunks(void **state)
{
    struct sample *sample = *state;
    off_t chunk_ends[COUNT_OF(every_kind)];
    int whole = COUNT_OF(every_kind);

    for (off_t size = write_every_kind(sample, chunk_ends); size >= 0; size--) {
        whole -= whole && chunk_ends[whole - 1] > size;
        assert_int_equal(ftruncate(sample->fd, size), 0);
        assert_int_equal(read_back(sample), whole ?: -1);
        if (whole)
            assert_int_equal(sample_summary(sample, NULL)->finished, whole == COUNT_OF(every_kind));
        else
            assert_contains(error_message(), size ? "cut off" : "is empty");
    }
}

static void zeroes_left_by_a_crash_are_not_damage(void **state)
{
    struct sample *sample = *state;

    assert_int_equal(ftruncate(sample->fd, write_every_kind(sample, NULL) + 4096), 0);
    assert_int_equal(read_back(sample), COUNT_OF(every_kind));
}

static void a_flipped_bit_anywhere_is_noticed(void **state)
{
    off_t size = write_every_kind(*state, NULL);

    for (off_t offset = 0; offset < size; offset++) {
        flip_bit(*state, offset);
        assert_refused(*state, offset < 8                  ? "not a capture"
                               : offset < FILE_HEADER_SIZE ? "version"
                                                           : "is damaged");
        flip_bit(*state, offset);
    }
}

static void a_newer_version_names_the_remedy(void **state)
{
    write_every_kind(*state, NULL);
    put_bytes(*state, 8, "\2\0\0\0", 4);
    assert_refused(*state, "use a newer msleaks-bpf");
}

/* The bytes follow docs/capture-format.md, so this also pins the format down. */
static void records_written_by_hand_are_read(void **state)
{
    static const uint8_t records[] = {
        0x43, 5,  1, 0,    41,   1,    0,    0, 3,   'p', 'y', 0, /* process 1 is pid 41, "py" */
        0x4a, 10, 1, 41,   0,    0x80, 0x01, 5, 100, 0,   0,   1,
        1,    7,                                             /* 100 bytes at 64 on device 3 */
        0x0a, 10, 0, 0x1f, 5,    50,   0,    0, 1,   1,   7, /* 50 bytes at 48 */
        0x0c, 10, 0, 0x20,                                   /* a free of 64 */
        0x89, 1,  0, 10,   0x40,                             /* 50 bytes again, at 96 */
    };
    struct sample *sample = *state;

    put_last_chunk(sample, lseek(sample->fd, 0, SEEK_END), records, sizeof(records));
    const struct summary *summary = sample_summary(sample, NULL);
    const struct book *book = summary->books.items[0];
    assert_string_equal(book->process->command, "py");
    assert_int_equal(book->device, 3);
    assert_int_equal(book->live_bytes, 100);
    assert_int_equal(book->peak_bytes, 150);
    assert_int_equal(summary->duration_ns, 45);
}

static void invalid_records_in_a_sound_chunk_are_refused(void **state)
{
    static const struct {
        const char *reason;
        size_t size;
        uint8_t bytes[24];
    } cases[] = {
        {"unknown kind", 2, {63, 0}},
        {"unknown Python status", 5, {9, 0, 0, 0, 5}},
        {"unknown source of marks", 3, {16, 0, 2}},
        {"id that is not defined", 3, {24, 0, 1}},
        {"process that is not defined", 6, {0x4c, 0, 1, 1, 0, 0}},
        {"unknown layer", 4, {12, 0, 15, 0}},
        {"device out of range", 6, {10, 0, 0, 0, 0x82, 0x08}},
        {"id that is not defined", 5, {9, 0, 0, 1, 1}},
        {"too deep", 6, {9, 0, 0, 0x80, 0x80, 0x04}},
        {"does not fit", 4, {22, 0, 9, 'a'}},
        {"text that does not end", 4, {22, 0, 1, 'a'}},
        {"number that does not end", 2, {2, 0x80}},
        {"missing or repeated", 2, {1, 0}},
        {"call that was not made", 3, {0x80, 0, 0}},
        {"repeat that does not fit", 4, {0x89, 0, 0, 1}},
        /* Each of these has a process and a free before its repeat. */
        {"call that was not made", 16, {0x43, 0, 1, 0, 41, 1, 0, 0, 0, 12, 0, 0, 0, 0x80, 1, 0}},
        {"process that is not defined",
         18,
         {0x43, 0, 1, 0, 41, 1, 0, 0, 0, 12, 0, 0, 0, 0xc0, 0, 0, 2, 0}},
        {"time out of range", 24, {0x43, 0, 1, 0, 41, 1, 0, 0, 0, 12, 0, 0, 0, 0xb8, [23] = 0x41}},
    };
    struct sample *sample = *state;
    off_t offset = lseek(sample->fd, 0, SEEK_END);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_last_chunk(sample, offset, cases[i].bytes, cases[i].size);
        assert_refused(sample, cases[i].reason);
    }
}

static void a_chunk_cannot_unpack_past_the_limit(void **state)
{
    static const uint8_t zeroes[(1 << 20) + 1];
    struct sample *sample = *state;

    put_last_chunk(sample, lseek(sample->fd, 0, SEEK_END), zeroes, sizeof(zeroes));
    assert_refused(sample, "cannot be decompressed");
}

static void a_chunk_cannot_unpack_out_of_proportion(void **state)
{
    static const uint8_t zeroes[4096];
    struct sample *sample = *state;

    put_last_chunk(sample, lseek(sample->fd, 0, SEEK_END), zeroes, sizeof(zeroes));
    assert_refused(sample, "unpacks to more than");
}

static void write_all_outputs(const struct summary *summary, const struct folder *folder)
{
    struct export_request request = {summary, folder, SAMPLE_STAMP, 10, 10};
    struct export_written written = {0};
    FILE *sink = fopen("/dev/null", "w");

    assert_int_equal(summary_json_write(sink, summary), 0);
    assert_int_equal(terminal_report(sink, summary, &(struct terminal_options){0}), 0);
    for (const struct export_format *format = export_formats; format->name; format++)
        assert_int_equal(export_write(format, &request, &written), 0);
    array_free(&written.paths);
    fclose(sink);
}

static void whatever_is_read_can_be_reported(void **state)
{
    struct sample *sample = *state;
    off_t offset = FILE_HEADER_SIZE, end = write_every_kind(sample, NULL);
    uint8_t file[1024], records[1024], changed[1024];
    uint64_t seed = 7;
    struct folder scratch;
    unsigned accepted = 0;

    assert_int_equal(pread(sample->fd, file, sizeof(file), 0), end);
    offset += CHUNK_HEADER_SIZE + file[offset]; /* past the start, whose chunk is short */
    size_t size = ZSTD_decompress(records, sizeof(records), file + offset + CHUNK_HEADER_SIZE,
                                  end - offset - CHUNK_HEADER_SIZE);
    assert_in_range(size, 100, sizeof(records));
    scratch_open(&scratch);
    for (size_t round = 0; round < 4 * size; round++) {
        memcpy(changed, records, size);
        changed[round / 4] = (uint8_t)(sample_random(&seed) % (round % 2 ? 256 : 8));
        put_last_chunk(sample, offset, changed, size);
        struct summary *summary = summary_build("x.mslk", sample->fd, NULL, NULL);
        if (summary)
            write_all_outputs(summary, &scratch);
        accepted += summary != NULL;
        summary_free(summary);
    }
    assert_true(accepted > 0);
    scratch_remove(&scratch);
}

static void a_refused_record_leaves_the_capture_sound(void **state)
{
    struct sample *sample = *state;
    struct record unknown_stack = {RECORD_ALLOC, 5000, 1, 7,
                                   .memory = {.address = 999, .stack = 1}};

    sample_process(sample, 41, -1, "job");
    assert_int_equal(capture_writer_push(sample->writer, &unknown_stack), -1);
    sample_alloc(sample, 0, 64, 10, 0);
    sample_free(sample, 64);
    assert_int_equal(sample_summary(sample, NULL)->books.items[0]->frees, 1);
}

static void long_texts_are_cut_and_span_many_chunks(void **state)
{
    static char text[100000];

    memset(text, 'x', sizeof(text) - 1);
    for (int i = 0; i < 40; i++)
        sample_push(*state, (struct record){RECORD_NOTICE, .notice = {text}});
    const struct summary *summary = sample_summary(*state, NULL);
    assert_int_equal(summary->notices.count, 40);
    assert_int_equal(strlen(summary->notices.items[39]), 65535);
}

static void a_full_disk_is_reported(void **state)
{
    (void)state;
    assert_null(capture_writer_open(open("/dev/full", O_WRONLY), "x.mslk"));
    assert_contains(error_message(), "cannot write x.mslk: No space left on device; make room");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        empty_sample_test(every_kind_of_record_comes_back),
        empty_sample_test(a_capture_cut_at_any_byte_keeps_its_whole_chunks),
        empty_sample_test(zeroes_left_by_a_crash_are_not_damage),
        empty_sample_test(a_flipped_bit_anywhere_is_noticed),
        empty_sample_test(a_newer_version_names_the_remedy),
        empty_sample_test(whatever_is_read_can_be_reported),
        sample_test(records_written_by_hand_are_read),
        sample_test(invalid_records_in_a_sound_chunk_are_refused),
        sample_test(a_chunk_cannot_unpack_past_the_limit),
        sample_test(a_chunk_cannot_unpack_out_of_proportion),
        sample_test(a_refused_record_leaves_the_capture_sound),
        sample_test(long_texts_are_cut_and_span_many_chunks),
        cmocka_unit_test(a_full_disk_is_reported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
