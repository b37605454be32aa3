/* Finding torch_npu's report function in the stand-in, as each compiler builds it for each CPU. */
#include "base/error.h"
#include "calls/torch_npu.h"
#include "elf_fixture.h"
#include "probe/plan.h"
#include "probe/pool_search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define REPORT "_ZN9torch_npu8profiler29reportMemoryDataToNpuProfilerERKNS0_11MemoryUsageE"
#define ALLOCATE "_ZN12_GLOBAL__N_119NpuCachingAllocator8allocateEm"

struct build {
    char whole[64], stripped[64];
};

static struct build build_of(void **state, const char *variant)
{
    struct build build;
    char path[512] = "";

    snprintf(build.whole, sizeof(build.whole), "torch_npu-%s-%s.so", (char *)*state, variant);
    snprintf(build.stripped, sizeof(build.stripped), "torch_npu-%s-%s-stripped.so", (char *)*state,
             variant);
    assert_true(readlink("/proc/self/exe", path, sizeof(path) - 128) > 0);
    sprintf(strrchr(path, '/'), "/../fixtures/%s", build.whole);
    if (access(path, F_OK)) {
        print_message("NOT TESTED: %s-linux-gnu-g++ is not installed\n", (char *)*state);
        skip();
    }
    return build;
}

static int find(const char *name, uint16_t *kind, uint64_t *address)
{
    struct elf_fixture fixture = elf_fixture_open(name);
    int status = pool_find_report(fixture.file, NULL, NULL, kind, address);

    elf_fixture_close(&fixture);
    return status;
}

static const char *const compilers[] = {"gcc-new", "clang-new"};

static void the_anchor_leads_where_the_symbol_does(void **state)
{
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        struct build build = build_of(state, compilers[i]);
        uint64_t expected = elf_fixture_label(build.whole, REPORT).address, address;
        uint16_t kind;

        assert_int_equal(find(build.stripped, &kind, &address), 0);
        assert_int_equal(kind, CALL_REPORT_BY_ANCHOR);
        assert_int_equal(address, expected);
        assert_int_equal(find(build.whole, &kind, &address), 0);
        assert_int_equal(kind, CALL_REPORT_BY_SYMBOL);
        assert_int_equal(address, expected);
    }
}

static void an_inlined_function_is_not_found(void **state)
{
    uint64_t address;
    uint16_t kind;

    assert_int_equal(find(build_of(state, "lto").stripped, &kind, &address), -1);
    assert_non_null(strstr(error_message(), "inlined"));
}

static void only_the_start_of_a_function_is_taken(void **state)
{
    struct build build = build_of(state, "gcc-new");
    struct elf_label report = elf_fixture_label(build.whole, REPORT);
    struct elf_fixture fixture = elf_fixture_open(build.stripped);

    for (uint64_t at = 0; at < report.size; at++)
        assert_int_equal(pool_check_function(fixture.file, report.address + at, "it"), at ? -1 : 0);
    assert_int_equal(pool_check_function(fixture.file, UINT64_MAX, "it"), -1);
    elf_fixture_close(&fixture);
}

/* Positions in struct pt_regs. The place is rdi and the size rdx, or else x8 and x1. */
static void allocate_is_probed_at_its_exits_and_with_its_results_place(void **state)
{
    const uint8_t on_x86[] = {14, 12}, on_arm[] = {8, 1};
    const struct plan_request request = {
        2, {RESULT_PLACE, 1}, RESULT_NEEDED, .returns_object = true};

    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        struct build build = build_of(state, compilers[i]);
        struct elf_fixture fixture = elf_fixture_open(build.stripped);
        struct elf_function allocate = {"allocate",
                                        elf_fixture_label(build.whole, ALLOCATE).address};
        struct probe_plan plan;

        assert_int_equal(plan_probe(fixture.file, &allocate, &request, &plan), 0);
        assert_int_equal(plan.route, ROUTE_EXITS);
        assert_memory_equal(plan.arg_registers, strcmp(*state, "x86_64") ? on_arm : on_x86, 2);
        elf_fixture_close(&fixture);
    }
}

static void a_library_without_the_text_is_refused(void **state)
{
    char name[64];
    uint64_t address;
    uint16_t kind;

    snprintf(name, sizeof(name), "code-%s-stripped.so", (char *)*state);
    assert_int_equal(find(name, &kind, &address), -1);
    assert_non_null(strstr(error_message(), "neither"));
}

#define ON_BOTH(test)                                                                              \
    {#test " on x86-64", test, .initial_state = "x86_64"},                                         \
    {                                                                                              \
#test " on arm64", test, .initial_state = "aarch64"                                        \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(the_anchor_leads_where_the_symbol_does),
        ON_BOTH(an_inlined_function_is_not_found),
        ON_BOTH(only_the_start_of_a_function_is_taken),
        ON_BOTH(allocate_is_probed_at_its_exits_and_with_its_results_place),
        ON_BOTH(a_library_without_the_text_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
