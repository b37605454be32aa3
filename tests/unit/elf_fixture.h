/* The libraries of tests/fixtures, and what their labels say, read without the code under test. */
#pragma once

#include "probe/elf_file.h"

struct elf_fixture {
    int fd;
    struct elf_file *file;
};

struct elf_label {
    uint64_t address, size, offset;
};

int elf_fixture_open_fd(const char *name);
struct elf_fixture elf_fixture_open(const char *name);
void elf_fixture_close(struct elf_fixture *fixture);
/* The whole file, to be freed. */
uint8_t *elf_fixture_bytes(const char *name, size_t *size);

bool elf_fixture_find_label(const char *name, const char *label, struct elf_label *found);
struct elf_label elf_fixture_label(const char *name, const char *label);
