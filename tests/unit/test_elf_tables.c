/* The file is made here, with tables of many pieces, so that names lie across their edges. */
#include "probe/elf_tables.h"
#include "stack/symbol_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FUNCTIONS 20000
#define FUNCTION_SIZE 16
#define NAME_FORMAT "function_number_%05u"
#define NAME_SIZE sizeof("function_number_00000")

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[3];
    Elf64_Sym symbols[FUNCTIONS + 1]; /* the last is named by the tail of the first's name */
    char names[1 + FUNCTIONS * NAME_SIZE];
};

struct fixture {
    int fd;
    struct elf_file *file;
};

/* The names are in the opposite order to the symbols. */
static uint32_t place_of_name(unsigned number)
{
    return 1 + (FUNCTIONS - 1 - number) * NAME_SIZE;
}

static Elf64_Sym function_symbol(uint32_t name, uint64_t number)
{
    return (Elf64_Sym){name, ELF64_ST_INFO(STB_LOCAL, STT_FUNC), .st_shndx = 1,
                       .st_value = number * FUNCTION_SIZE, .st_size = FUNCTION_SIZE};
}

static int open_file(void **state)
{
    static struct image image;
    static struct fixture fixture;

    image.header = (Elf64_Ehdr){
        {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        ET_DYN,
        EM_AARCH64,
        EV_CURRENT,
        .e_phoff = offsetof(struct image, segment),
        .e_shoff = offsetof(struct image, sections),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(image.sections),
    };
    image.segment =
        (Elf64_Phdr){PT_LOAD, PF_R, offsetof(struct image, names), .p_filesz = sizeof(image.names)};
    image.sections[1] = (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                                     .sh_offset = offsetof(struct image, symbols),
                                     .sh_size = sizeof(image.symbols),
                                     .sh_link = 2};
    image.sections[2] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct image, names),
                                     .sh_size = sizeof(image.names)};
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        snprintf(image.names + place_of_name(i), NAME_SIZE, NAME_FORMAT, i);
        image.symbols[i] = function_symbol(place_of_name(i), i);
    }
    image.symbols[FUNCTIONS] = function_symbol(place_of_name(0) + strlen("function_"), FUNCTIONS);

    fixture.fd = memfd_create("tables", MFD_CLOEXEC);
    assert_int_equal(write(fixture.fd, &image, sizeof(image)), sizeof(image));
    fixture.file = elf_file_open(fixture.fd);
    *state = &fixture;
    return !fixture.file;
}

static int close_file(void **state)
{
    struct fixture *fixture = *state;

    elf_file_close(fixture->file);
    return close(fixture->fd);
}

static void assert_name_of(const char *name, uint64_t address)
{
    char expected[32];

    snprintf(expected, sizeof(expected), NAME_FORMAT, (unsigned)(address / FUNCTION_SIZE));
    assert_non_null(name);
    assert_string_equal(name, expected);
}

static int count_function(void *count, const struct elf_function *function)
{
    assert_name_of(function->name, function->address);
    ++*(size_t *)count;
    return 0;
}

static size_t count_matches(struct elf_file *file, const char *first, const char *second)
{
    struct name_pattern patterns[] = {{first, strlen(first)}, {second, strlen(second)}};
    size_t count = 0;

    assert_int_equal(elf_file_each_matching_function(file, patterns, 2, count_function, &count), 0);
    return count;
}

static void finds_each_match_once(void **state)
{
    struct elf_file *file = ((struct fixture *)*state)->file;

    assert_int_equal(count_matches(file, "function_number_0", "function_number_1"), FUNCTIONS);
    assert_int_equal(count_matches(file, "function_number_001", "function_number_1999"), 110);
    assert_int_equal(count_matches(file, "absent", "function_number_0012"), 10);
    assert_int_equal(count_matches(file, "unction_number", "number_1"), 0);
}

static void finds_whole_names_only(void **state)
{
    struct elf_file *file = ((struct fixture *)*state)->file;

    assert_int_equal(elf_file_function_named(file, "function_number_19999"), 19999 * FUNCTION_SIZE);
    assert_int_equal(elf_file_function_named(file, "function_number_1999"), 0);
    assert_int_equal(elf_file_function_named(file, "number_00000"), FUNCTIONS * FUNCTION_SIZE);
}

static void names_every_address(void **state)
{
    struct symbol_table table = {0};
    uint64_t start;

    assert_int_equal(symbol_table_build(&table, ((struct fixture *)*state)->file, NULL), 0);
    for (uint64_t i = 0; i < FUNCTIONS; i++) {
        assert_name_of(symbol_table_find(&table, i * FUNCTION_SIZE + 1, &start), i * FUNCTION_SIZE);
        assert_int_equal(start, i * FUNCTION_SIZE);
    }
    assert_null(symbol_table_find(&table, (uint64_t)(FUNCTIONS + 1) * FUNCTION_SIZE, &start));
    symbol_table_free(&table);
}

static void gives_every_constant_whole(void **state)
{
    struct elf_file *file = ((struct fixture *)*state)->file;
    size_t size = 0;

    for (unsigned i = 0; i < FUNCTIONS; i++) {
        const char *text = (const char *)elf_file_constant_bytes(file, place_of_name(i), &size);

        assert_in_range(size, MIN(4096, (i + 1) * NAME_SIZE), (i + 1) * NAME_SIZE);
        assert_name_of(text, (uint64_t)i * FUNCTION_SIZE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_match_once),
        cmocka_unit_test(finds_whole_names_only),
        cmocka_unit_test(names_every_address),
        cmocka_unit_test(gives_every_constant_whole),
    };

    return cmocka_run_group_tests(tests, open_file, close_file);
}
