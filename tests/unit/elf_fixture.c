#include "elf_fixture.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

int elf_fixture_open_fd(const char *name)
{
    char program[PATH_MAX] = "", path[2 * PATH_MAX];

    assert_true(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0);
    snprintf(path, sizeof(path), "%.*s/../fixtures/%s", (int)(strrchr(program, '/') - program),
             program, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail_msg("cannot open %s", path);
    return fd;
}

struct elf_fixture elf_fixture_open(const char *name)
{
    struct elf_fixture fixture = {.fd = elf_fixture_open_fd(name)};

    fixture.file = elf_file_open(fixture.fd);
    assert_non_null(fixture.file);
    return fixture;
}

void elf_fixture_close(struct elf_fixture *fixture)
{
    elf_file_close(fixture->file);
    close(fixture->fd);
}

uint8_t *elf_fixture_bytes(const char *name, size_t *size)
{
    int fd = elf_fixture_open_fd(name);

    *size = (size_t)lseek(fd, 0, SEEK_END);
    uint8_t *bytes = malloc(*size);
    assert_int_equal(pread(fd, bytes, *size, 0), *size);
    close(fd);
    return bytes;
}

/* The offset comes from the section, where the code under test takes it from the segment. */
static struct elf_label describe(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr home = {0};

    gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home);
    return (struct elf_label){symbol->st_value, symbol->st_size,
                              symbol->st_value - home.sh_addr + home.sh_offset};
}

bool elf_fixture_find_label(const char *name, const char *label, struct elf_label *found)
{
    int fd = elf_fixture_open_fd(name);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    Elf_Scn *table = NULL;
    GElf_Shdr header = {0};
    GElf_Sym symbol;
    bool present = false;

    while (header.sh_type != SHT_SYMTAB) {
        table = elf_nextscn(elf, table);
        assert_non_null(gelf_getshdr(table, &header));
    }
    for (int i = 0; !present && gelf_getsym(elf_getdata(table, NULL), i, &symbol); i++)
        present = !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name), label);
    if (present)
        *found = describe(elf, &symbol);
    elf_end(elf);
    close(fd);
    return present;
}

struct elf_label elf_fixture_label(const char *name, const char *label)
{
    struct elf_label found = {0};

    if (!elf_fixture_find_label(name, label, &found))
        fail_msg("%s has no label %s", name, label);
    return found;
}
