/* The sized function symbols of a file and its debug file, by address. */
#pragma once

#include "probe/elf_tables.h"
#include "stack/range_index.h"

struct symbol_table {
    struct elf_file *files[2];             /* the second is the debug file */
    struct range_index exported, internal; /* to twice a name's offset, plus its file's number */
    struct elf_name found, rival;
};

/* The names stay in the files, which must outlive the table. `debug` can be NULL. */
int symbol_table_build(struct symbol_table *table, struct elf_file *file, struct elf_file *debug);
/* The start of the symbol that covers an address, and its name until the next call, or NULL. */
const char *symbol_table_find(struct symbol_table *table, uint64_t address, uint64_t *start);
void symbol_table_free(struct symbol_table *table);
