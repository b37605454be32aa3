#include "elf_fixture.h"
#include "stack/demangle.h"
#include "stack/symbolizer.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LIBRARY_PATH "/opt/job/libsource.so"
#define BUILD_ID_PATH "usr/lib/debug/.build-id/fe/edc0de00112233.debug"

struct description {
    struct {
        char function[128], file[PATH_MAX];
        struct source_place place;
    } frames[4];
    size_t count;
};

static struct description seen;
static char root_path[PATH_MAX];
static int root_fd = -1;

static int keep_place(void *context, const struct source_place *place)
{
    (void)context;
    assert_true(seen.count < COUNT_OF(seen.frames));
    snprintf(seen.frames[seen.count].function, sizeof(seen.frames->function), "%s",
             place->function ? place->function : "");
    snprintf(seen.frames[seen.count].file, sizeof(seen.frames->file), "%s",
             place->file ? place->file : "");
    seen.frames[seen.count++].place = *place;
    return 0;
}

/* The label is taken from `labelled`, which has the same layout. Returns the number of frames. */
static size_t describe(const char *name, const char *labelled, const char *label)
{
    int fd = elf_fixture_open_fd(name);
    struct viewpoint viewpoint = {root_fd, .uid = geteuid(), .gid = getegid()};
    struct symbolizer *symbolizer = symbolizer_open(fd, &viewpoint, LIBRARY_PATH);

    assert_non_null(symbolizer);
    seen.count = 0;
    assert_int_equal(symbolizer_describe(symbolizer, elf_fixture_label(labelled, label).address,
                                         keep_place, NULL),
                     0);
    symbolizer_close(symbolizer);
    close(fd);
    return seen.count;
}

static void assert_frame(size_t index, const char *function, const char *labelled, const char *line)
{
    assert_string_equal(seen.frames[index].function, function);
    assert_int_equal(fnmatch("/*/tests/fixtures/source.cpp", seen.frames[index].file, 0), 0);
    assert_int_equal(seen.frames[index].place.line, elf_fixture_label(labelled, line).address);
    assert_int_equal(seen.frames[index].place.inlined, index + 1 < seen.count);
}

static void names_lines_and_inlined_calls(void **state)
{
    const char *name = *state;

    assert_int_equal(describe(name, name, "innermost"), 3);
    assert_frame(0, "pool::Cache<int>::take", name, "innermost_line");
    assert_frame(1, "pool::refill", name, "take_line");
    assert_frame(2, "pool::detail::grow", name, "refill_line");
    assert_int_equal(seen.frames[0].place.function_start, 0);
    assert_int_equal(seen.frames[2].place.function_start,
                     elf_fixture_label(name, "_ZN4pool6detail4growEi").address);
    assert_int_equal(describe(name, name, "in_plain"), 1);
    assert_frame(0, "plain", name, "in_plain_line");
}

static void names_only_what_a_symbol_covers(void **state)
{
    const char *labelled = "code-x86_64.so", *stripped = "code-x86_64-stripped.so";

    (void)state;
    assert_int_equal(describe(stripped, labelled, "moved.exit0"), 1);
    assert_string_equal(seen.frames[0].function, "moved");
    assert_string_equal(seen.frames[0].file, "");
    assert_int_equal(describe(stripped, labelled, "helper"), 0);
    assert_int_equal(describe(labelled, labelled, "helper"), 1);
    assert_string_equal(seen.frames[0].function, "helper");
}

static void prefers_the_public_alias(void **state)
{
    (void)state;
    assert_int_equal(describe("code-x86_64.so", "code-x86_64.so", "last"), 1);
    assert_string_equal(seen.frames[0].function, "last");
}

static void demangles_to_source_names(void **state)
{
    static const char *const pairs[][2] = {
        {"_ZN3c1025ProfiledCPUMemoryReporter3NewEPvm", "c10::ProfiledCPUMemoryReporter::New"},
        {"_ZN4pool4growEi.cold", "pool::grow"},
        {"keep.part.0.cold", "keep"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_Zbroken", "_Zbroken"},
    };
    char name[64];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        demangle(pairs[i][0], name, sizeof(name));
        assert_string_equal(name, pairs[i][1]);
    }
    demangle(pairs[0][0], name, 4);
    assert_string_equal(name, "c10");
}

static int make_root(void **state)
{
    (void)state;
    snprintf(root_path, sizeof(root_path), "%s/msleaks-root-XXXXXX", P_tmpdir);
    root_fd = mkdtemp(root_path) ? open(root_path, O_PATH) : -1;
    return root_fd < 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    close(root_fd);
    root_fd = -1;
    return nftw(root_path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void make_parents(const char *path)
{
    char parent[PATH_MAX];

    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
        mkdirat(root_fd, parent, 0700);
    }
}

static void install(const char *name, const char *path)
{
    size_t size;
    uint8_t *bytes = elf_fixture_bytes(name, &size);

    make_parents(path);
    int fd = openat(root_fd, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
    free(bytes);
}

static void assert_found_only_if_matching(const char *name, const char *debug, const char *path)
{
    assert_int_equal(describe(name, debug, "in_hidden"), 0);
    install("source-clang5.so", path);
    assert_int_equal(describe(name, debug, "in_hidden"), 0);
    install(debug, path);
    assert_int_equal(describe(name, debug, "in_hidden"), 1);
    assert_frame(0, "hidden", debug, "in_hidden_line");
    assert_int_equal(unlinkat(root_fd, path, 0), 0);
}

static void finds_a_debug_file_by_build_id(void **state)
{
    (void)state;
    assert_found_only_if_matching("by-id.so", "by-id.debug", BUILD_ID_PATH);
}

static void finds_a_debug_file_by_link(void **state)
{
    static const char *const places[] = {"opt/job/source.debug", "opt/job/.debug/source.debug",
                                         "usr/lib/debug/opt/job/source.debug"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        assert_found_only_if_matching("by-link.so", "by-link.debug", places[i]);
        assert_found_only_if_matching("by-id.so", "by-id.debug", places[i]);
    }
}

static void passes_over_a_fifo_and_a_stripped_copy(void **state)
{
    (void)state;
    make_parents(BUILD_ID_PATH);
    assert_int_equal(mkfifoat(root_fd, BUILD_ID_PATH, 0600), 0);
    install("by-id.so", "opt/job/source.debug");
    assert_found_only_if_matching("by-id.so", "by-id.debug", "opt/job/.debug/source.debug");
}

#define FOR_BUILD(name)                                                                            \
    {                                                                                              \
        name, names_lines_and_inlined_calls, .initial_state = (name)                               \
    }
#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR_BUILD("source-gcc4.so"),
        FOR_BUILD("source-gcc5.so"),
        FOR_BUILD("source-clang4.so"),
        FOR_BUILD("source-clang5.so"),
        cmocka_unit_test(names_only_what_a_symbol_covers),
        cmocka_unit_test(prefers_the_public_alias),
        cmocka_unit_test(demangles_to_source_names),
        IN_ROOT(finds_a_debug_file_by_build_id),
        IN_ROOT(finds_a_debug_file_by_link),
        IN_ROOT(passes_over_a_fifo_and_a_stripped_copy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
