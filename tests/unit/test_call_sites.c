/* Calls are found where the assembler put them, on both architectures. */
#include "elf_fixture.h"
#include "record/call_sites.h"
#include "sample_capture.h"

#include <inttypes.h>
#include <stdio.h>

struct expected {
    const char *label;
    const char *text; /* its start; NULL if no call may be found */
    const char *callee;
};

static void check(const char *name, struct call_sites *sites, const struct expected *expected)
{
    struct call_site site;
    char text[64];

    snprintf(text, sizeof(text), "%s.end", expected->label);
    uint64_t end = elf_fixture_label(name, text).address;
    assert_int_equal(call_sites_find(sites, end, &site), expected->text != NULL);
    if (!expected->text)
        return;
    assert_int_equal(end - site.size, elf_fixture_label(name, expected->label).address);
    assert_memory_equal(site.text, expected->text, strlen(expected->text));
    assert_string_equal(site.callee ?: "", expected->callee ?: "");
    snprintf(text, sizeof(text), "0x%" PRIx64, elf_fixture_label(name, "callee").address);
    if (!strcmp(expected->label, "direct"))
        assert_contains(site.text, text);
}

/* Backwards too, since what was decoded for one address serves those before it. */
static void check_all(const char *name, const struct expected *list, size_t count)
{
    for (int backwards = 0; backwards < 2; backwards++) {
        struct elf_fixture fixture = elf_fixture_open(name);
        struct symbolizer *symbolizer = symbolizer_open(fixture.fd, NULL, name);
        struct call_sites *sites = call_sites_open(fixture.fd, symbolizer);
        struct call_site site;

        for (size_t i = 0; i < count; i++)
            check(name, sites, &list[backwards ? count - 1 - i : i]);
        assert_false(call_sites_find(sites, 0, &site));
        assert_false(call_sites_find(sites, UINT64_MAX, &site));
        call_sites_close(sites);
        symbolizer_close(symbolizer);
        elf_fixture_close(&fixture);
    }
}

static void test_x86_64_is_decoded_forward_and_never_guessed(void **state)
{
    static const struct expected list[] = {
        {"direct", "callq 0x", "callee"},
        {"imported", "callq 0x", "elsewhere"},
        {"slot", "callq *0x", "other"},
        {"pointer", "callq *%r8"},
        {"no_call"},
        {"after_unknown"},
    };

    (void)state;
    check_all("calls-x86_64.so", list, COUNT_OF(list));
}

static void test_arm64_has_plain_and_authenticated_calls(void **state)
{
    static const struct expected list[] = {
        {"direct", "bl ", "callee"}, {"imported", "bl ", "elsewhere"}, {"pointer", "blr x8"},
        {"signed", "blraa x9, x17"}, {"signed_zero", "blrabz x3"},     {"no_call"},
    };

    (void)state;
    check_all("calls-aarch64.so", list, COUNT_OF(list));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_x86_64_is_decoded_forward_and_never_guessed),
        cmocka_unit_test(test_arm64_has_plain_and_authenticated_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
