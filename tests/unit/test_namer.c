#include "elf_fixture.h"
#include "record/namer.h"

#include <stdio.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LIBRARY "code-x86_64.so"
#define NAME_SIZE 64

static int keep_function(void *name, const struct record *record)
{
    if (record->kind == RECORD_SYMBOL)
        snprintf(name, NAME_SIZE, "%s", record->symbol.function);
    return 0;
}

static void write_all(struct namer *namer, struct journal *journal)
{
    do {
        assert_int_equal(namer_write(namer, journal), 0);
        usleep(1000);
    } while (namer->unwritten);
}

static void reopens_what_it_closed_in_a_lull(void **state)
{
    static const char *const functions[] = {"helper", "moved"};
    char name[NAME_SIZE] = "", path[] = "/missing/" LIBRARY;
    struct module module = {.fd = elf_fixture_open_fd(LIBRARY), .path = path};
    struct journal journal = {{keep_function, name}};
    struct namer namer = {0};

    (void)state;
    assert_int_equal(fstat(module.fd, &module.status), 0);
    sources_kept_init(&namer.sources, false);
    assert_int_equal(namer_start(&namer), 0);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        struct frame_record frame = {.address = elf_fixture_label(LIBRARY, functions[i]).address};

        namer.lull = UINT64_MAX;
        assert_int_equal(namer_request(&namer, &module, &frame, false, NULL), 0);
        write_all(&namer, &journal);
        assert_string_equal(name, functions[i]);
        assert_int_equal(namer.readers.count, 1);

        namer.lull = 1;
        write_all(&namer, &journal);
        assert_int_equal(namer.readers.count, 0);
    }
    namer_free(&namer);
    close(module.fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(reopens_what_it_closed_in_a_lull)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
