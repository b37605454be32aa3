/* An executable or shared library. Addresses are the file's own. A handle is for one thread. */
#pragma once

#include "base/util.h"

struct elf_file;

/* Borrows the descriptor. Fails for anything but an ELF64 file of a supported architecture. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);

/* Whether it is for the architecture that we run on. */
bool elf_file_is_native(const struct elf_file *file);
/* Each is NULL if the file has none. The build id is hexadecimal. */
const char *elf_file_soname(struct elf_file *file);
const char *elf_file_run_path(struct elf_file *file);
const char *elf_file_build_id(struct elf_file *file);

/* What was added to the file's addresses, given where one of its code segments is mapped. */
int elf_file_load_bias(struct elf_file *file, uint64_t mapping_start, uint64_t mapping_offset,
                       uint64_t *bias);
/* The bytes from an address to the end of its segment. NULL unless that is read-only. */
const uint8_t *elf_file_constant_bytes(struct elf_file *file, uint64_t address, size_t *size);

struct elf_function {
    const char *name;
    uint64_t address, size;
    bool exported;
};

/*
 * Visits the functions that .dynsym and .symtab define, so one can come twice. Stops at, and
 * returns, the first result that is not 0.
 */
int elf_file_each_function(struct elf_file *file,
                           int (*visit)(void *context, const struct elf_function *function),
                           void *context);
