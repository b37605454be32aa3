#include "stack/symbol_table.h"

struct source {
    struct symbol_table *table;
    size_t file;
};

static int add_function(void *context, const struct elf_function *function)
{
    const struct source *source = context;

    return range_index_add(function->exported ? &source->table->exported : &source->table->internal,
                           function->address, function->address + function->size,
                           2 * function->name_at + source->file);
}

int symbol_table_build(struct symbol_table *table, struct elf_file *file, struct elf_file *debug)
{
    table->files[0] = file;
    table->files[1] = debug;
    for (size_t i = 0; i < COUNT_OF(table->files) && table->files[i]; i++)
        if (elf_file_each_nameless_function(table->files[i], add_function,
                                            &(struct source){table, i}))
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

static const char *read_name(const struct symbol_table *table, const struct indexed_range *symbol,
                             struct elf_name *name)
{
    return elf_file_name_at(table->files[symbol->value % 2], symbol->value / 2, name);
}

static const char *plainest_alias(struct symbol_table *table, const struct range_index *index,
                                  const struct indexed_range *first, uint64_t address)
{
    const char *best = NULL;

    for (const struct indexed_range *alias = first; alias && alias->start == first->start;
         alias = range_index_find(index, address, alias)) {
        const char *name = read_name(table, alias, &table->rival);

        if (name && (!best || is_plainer(name, best)))
            best = memcpy(table->found.text, name, strlen(name) + 1);
    }
    return best;
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address, uint64_t *start)
{
    const struct indexed_range *exported = range_index_find(&table->exported, address, NULL);
    const struct indexed_range *internal = range_index_find(&table->internal, address, NULL);
    bool is_internal = !exported || (internal && internal->start > exported->start);
    const struct indexed_range *first = is_internal ? internal : exported;
    const char *name =
        plainest_alias(table, is_internal ? &table->internal : &table->exported, first, address);

    if (name)
        *start = first->start;
    return name;
}

void symbol_table_free(struct symbol_table *table)
{
    range_index_free(&table->exported);
    range_index_free(&table->internal);
}
