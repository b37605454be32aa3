/* The sized function symbols of a file and its debug file, by address. */
#pragma once

#include "probe/elf_file.h"
#include "stack/range_index.h"

struct symbol_table {
    struct range_index exported, internal;
};

/* The names stay in the files, which must outlive the table. `debug` can be NULL. */
int symbol_table_build(struct symbol_table *table, struct elf_file *file, struct elf_file *debug);
/* The name and start of the symbol that covers an address. NULL if none does. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address, uint64_t *start);
void symbol_table_free(struct symbol_table *table);
