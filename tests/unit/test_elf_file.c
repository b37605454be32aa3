#include "elf_fixture.h"
#include "probe/plan.h"
#include "stack/symbolizer.h"
#include "stack/unwind_rule.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define X86 "code-x86_64.so"
#define ARM "code-aarch64.so"

static int memory_file(const void *bytes, size_t size)
{
    int fd = memfd_create("fixture", MFD_CLOEXEC);

    assert_int_equal(write(fd, bytes, size), size);
    return fd;
}

static void reads_what_the_linker_was_told(void **state)
{
    struct elf_fixture x86 = elf_fixture_open(X86), arm = elf_fixture_open(ARM);
    struct elf_fixture bare = elf_fixture_open("by-link.so");

    (void)state;
    assert_string_equal(elf_file_soname(arm.file), "libcode.so");
    assert_string_equal(elf_file_run_path(arm.file), "/opt/code");
    assert_string_equal(elf_file_build_id(arm.file), "0123456789abcdef");
    assert_true(elf_file_is_native(x86.file) != elf_file_is_native(arm.file));
    assert_null(elf_file_soname(bare.file));
    assert_null(elf_file_run_path(bare.file));
    assert_null(elf_file_build_id(bare.file));
    elf_fixture_close(&x86);
    elf_fixture_close(&arm);
    elf_fixture_close(&bare);
}

static void gives_only_constant_bytes(void **state)
{
    struct elf_fixture x86 = elf_fixture_open(X86);
    size_t size = 0;

    (void)state;
    assert_string_equal(
        elf_file_constant_bytes(x86.file, elf_fixture_label(X86, "greeting").address, &size),
        "step start");
    assert_true(size >= sizeof("step start"));
    assert_null(
        elf_file_constant_bytes(x86.file, elf_fixture_label(X86, "variable").address, &size));
    assert_null(elf_file_constant_bytes(x86.file, UINT64_MAX, &size));
    elf_fixture_close(&x86);
}

/* lld starts the code in the file page of the segment before it, at another address. */
static void finds_the_bias_for_each_page_size(void **state)
{
    const uint64_t loaded_at = 0x7f0000010000;
    struct elf_fixture arm = elf_fixture_open(ARM);
    struct elf_label code = elf_fixture_label(ARM, "signing");
    uint64_t bias;

    (void)state;
    assert_int_not_equal(code.address, code.offset);
    for (uint64_t page = 4096; page <= 65536; page *= 4) {
        assert_int_equal(elf_file_load_bias(arm.file, (loaded_at + code.address) & -page,
                                            code.offset & -page, &bias),
                         0);
        assert_int_equal(bias, loaded_at);
    }
    assert_int_equal(elf_file_load_bias(arm.file, loaded_at, 1 << 20, &bias), -1);
    elf_fixture_close(&arm);
}

static int match_name(void *context, const struct elf_function *function)
{
    struct elf_function *wanted = context;

    if (strcmp(function->name, wanted->name))
        return 0;
    *wanted = *function;
    return 7;
}

static void lists_defined_functions(void **state)
{
    struct elf_fixture x86 = elf_fixture_open(X86);
    struct elf_function moved = {"moved"}, helper = {"helper"}, imported = {"elsewhere"};

    (void)state;
    assert_int_equal(elf_file_each_function(x86.file, match_name, &moved), 7);
    assert_int_equal(moved.address, elf_fixture_label(X86, "moved").address);
    assert_int_equal(moved.size, elf_fixture_label(X86, "moved").size);
    assert_true(moved.exported);
    assert_int_equal(elf_file_each_function(x86.file, match_name, &helper), 7);
    assert_false(helper.exported);
    assert_int_equal(elf_file_each_function(x86.file, match_name, &imported), 0);
    elf_fixture_close(&x86);
}

static void refuses_other_files(void **state)
{
    static const char script[] = "INPUT(libcode.so.1)\n";
    int fd = memory_file(script, sizeof(script));

    (void)state;
    assert_null(elf_file_open(fd));
    assert_null(symbolizer_open(fd, NULL, "/libcode.so"));
    close(fd);
}

struct readers {
    struct elf_file *file;
    struct symbolizer *symbolizer;
};

static int ignore_place(void *context, const struct source_place *place)
{
    (void)context;
    (void)place;
    return 0;
}

static int use_function(void *context, const struct elf_function *function)
{
    const struct plan_request request = {.argument_count = 1, .result = RESULT_WANTED};
    struct readers *readers = context;
    struct probe_plan plan;
    struct unwind_rule rule;

    plan_probe(readers->file, function, &request, &plan);
    unwind_rule_at(readers->file, function->address, &rule);
    if (readers->symbolizer)
        symbolizer_describe(readers->symbolizer, function->address, ignore_place, NULL);
    return 0;
}

static void use_everything(int fd, off_t shortened_to)
{
    struct readers readers = {elf_file_open(fd), symbolizer_open(fd, NULL, "/missing/libcode.so")};

    assert_int_equal(ftruncate(fd, shortened_to), 0);
    if (readers.file) {
        elf_file_soname(readers.file);
        elf_file_build_id(readers.file);
        elf_file_each_function(readers.file, use_function, &readers);
    }
    symbolizer_close(readers.symbolizer);
    elf_file_close(readers.file);
    close(fd);
}

static void survives_damaged_and_shrinking_files(void **state)
{
    static const char *const names[] = {X86, ARM, "source-gcc5.so", "source-clang4.so"};
    unsigned seed = 1;

    (void)state;
    for (size_t round = 0; round < 1000; round++) {
        size_t size;
        uint8_t *bytes = elf_fixture_bytes(names[round % COUNT_OF(names)], &size);
        for (int i = 0; i < 20; i++)
            bytes[(size_t)rand_r(&seed) % size] = (uint8_t)rand_r(&seed);
        use_everything(memory_file(bytes, size), (off_t)(round % 5 ? size : rand_r(&seed) % size));
        free(bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_the_linker_was_told),
        cmocka_unit_test(gives_only_constant_bytes),
        cmocka_unit_test(finds_the_bias_for_each_page_size),
        cmocka_unit_test(lists_defined_functions),
        cmocka_unit_test(refuses_other_files),
        cmocka_unit_test(survives_damaged_and_shrinking_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
