/*
 * Reads symbols and relocations a piece at a time, and keeps nothing. libelf would keep each table
 * whole, and PyTorch's take 100 MB. A name is known by `name_at`, its offset in the file.
 */
#pragma once

#include "probe/elf_file.h"

#include <elf.h>

/* Longer names are cut. */
#define ELF_NAME_SIZE 8192

struct elf_name {
    char text[ELF_NAME_SIZE];
};

/* NULL if the name is empty or cannot be read. */
const char *elf_file_name_at(const struct elf_file *file, uint64_t name_at, struct elf_name *name);

/* As elf_file_each_function(), but each has `name_at` in place of `name`. */
int elf_file_each_nameless_function(struct elf_file *file, elf_function_visitor *visit,
                                    void *context);

/* Without the final NUL in `size`, it matches every name that starts so. */
struct name_pattern {
    const char *text;
    size_t size;
};

/* As elf_file_each_function(), but only those that match. A name lasts as long as its visit. */
int elf_file_each_matching_function(struct elf_file *file, const struct name_pattern *patterns,
                                    size_t count, elf_function_visitor *visit, void *context);

/* Visits the GOT slots that the loader fills from a symbol, until a result is not 0. */
int elf_file_each_slot(struct elf_file *file,
                       int (*visit)(void *context, uint64_t slot, uint64_t name_at), void *context);

/* False unless the symbol defines a function. It gets no name. */
bool elf_function_of(const Elf64_Sym *symbol, struct elf_function *function);
bool elf_file_fills_slot(const struct elf_file *file, const Elf64_Rela *relocation);
