#include "stack/symbol_table.h"

static int add_function(void *context, const struct elf_function *function)
{
    struct symbol_table *table = context;

    return range_index_add(function->exported ? &table->exported : &table->internal,
                           function->address, function->address + function->size,
                           (uintptr_t)function->name);
}

int symbol_table_build(struct symbol_table *table, struct elf_file *file, struct elf_file *debug)
{
    if (elf_file_each_function(file, add_function, table) ||
        (debug && elf_file_each_function(debug, add_function, table)))
        return -1;
    range_index_sort(&table->exported);
    range_index_sort(&table->internal);
    return 0;
}

/* The name that a programmer would write: free, rather than __libc_free or cfree. */
static bool is_plainer(const char *name, const char *other)
{
    int order = COMPARE(strspn(name, "_"), strspn(other, "_"));

    if (!order)
        order = COMPARE(strlen(name), strlen(other));
    return (order ? order : strcmp(name, other)) < 0;
}

static const struct indexed_range *best_alias(const struct range_index *index, uint64_t address)
{
    const struct indexed_range *best = range_index_find(index, address, NULL), *alias = best;

    while (alias && (alias = range_index_find(index, address, alias)) &&
           alias->start == best->start)
        if (is_plainer((const char *)alias->value, (const char *)best->value))
            best = alias;
    return best;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address, uint64_t *start)
{
    const struct indexed_range *best = best_alias(&table->exported, address);
    const struct indexed_range *internal = best_alias(&table->internal, address);

    if (!best || (internal && internal->start > best->start))
        best = internal;
    if (!best)
        return NULL;
    *start = best->start;
    return (const char *)best->value;
}

void symbol_table_free(struct symbol_table *table)
{
    range_index_free(&table->exported);
    range_index_free(&table->internal);
}
