/* The part of elf_file.h that reads sections: symbols, relocations and the dynamic table. */
#include "probe/elf_file.h"

#include "probe/elf_tables.h"

#include <gelf.h>
#include <limits.h>
#include <string.h>

#define LONGEST_RUN_PATH 65536

/* A section that is an array of entries. All zeroes stands before the first. */
struct table {
    Elf_Scn *section;
    Elf_Data *entries;
    size_t link; /* the section with its strings or symbols */
};

static bool next_table(Elf *elf, uint32_t type, struct table *table)
{
    GElf_Shdr header;

    while ((table->section = elf_nextscn(elf, table->section))) {
        if (!gelf_getshdr(table->section, &header) || header.sh_type != type ||
            header.sh_flags & SHF_COMPRESSED)
            continue;
        table->link = header.sh_link;
        table->entries = elf_getdata(table->section, NULL);
        if (table->entries)
            return true;
    }
    return false;
}

bool elf_file_section_range(struct elf_file *file, const char *name, uint64_t *address,
                            uint64_t *size)
{
    Elf *elf = elf_file_libelf(file);
    GElf_Shdr header;
    size_t names;

    if (elf_getshdrstrndx(elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (found && !strcmp(found, name)) {
            *address = header.sh_addr;
            *size = header.sh_size;
            return true;
        }
    }
    return false;
}

bool elf_file_has_section(struct elf_file *file, const char *name)
{
    uint64_t address, size;

    return elf_file_section_range(file, name, &address, &size);
}

/* elf_strptr() would keep megabytes of a library's strings for the sake of one. */
static const char *lone_string(Elf *elf, size_t section, uint64_t start, size_t longest)
{
    GElf_Shdr header;

    if (!gelf_getshdr(elf_getscn(elf, section), &header) || header.sh_type != SHT_STRTAB ||
        start >= header.sh_size)
        return NULL;
    const Elf_Data *bytes = elf_getdata_rawchunk(elf, (int64_t)(header.sh_offset + start),
                                                 MIN(longest, header.sh_size - start), ELF_T_BYTE);
    return bytes && memchr(bytes->d_buf, '\0', bytes->d_size) ? bytes->d_buf : NULL;
}

static const char *dynamic_string(struct elf_file *file, int64_t tag, size_t longest)
{
    Elf *elf = elf_file_libelf(file);
    struct table table = {0};
    GElf_Dyn entry;

    if (!next_table(elf, SHT_DYNAMIC, &table))
        return NULL;
    for (int i = 0; gelf_getdyn(table.entries, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return lone_string(elf, table.link, entry.d_un.d_val, longest);
    return NULL;
}

const char *elf_file_soname(struct elf_file *file)
{
    return dynamic_string(file, DT_SONAME, PATH_MAX);
}

const char *elf_file_run_path(struct elf_file *file)
{
    const char *path = dynamic_string(file, DT_RUNPATH, LONGEST_RUN_PATH);

    return path ? path : dynamic_string(file, DT_RPATH, LONGEST_RUN_PATH);
}

static int each_function_in(Elf *elf, uint32_t table_type, elf_function_visitor *visit,
                            void *context)
{
    struct table table = {0};
    struct elf_function function;
    GElf_Sym symbol;
    int result = 0;

    if (!next_table(elf, table_type, &table))
        return 0;
    for (int i = 0; !result && gelf_getsym(table.entries, i, &symbol); i++) {
        if (!elf_function_of(&symbol, &function))
            continue;
        function.name = elf_strptr(elf, table.link, symbol.st_name);
        if (function.name && function.name[0])
            result = visit(context, &function);
    }
    return result;
}

int elf_file_each_function(struct elf_file *file, elf_function_visitor *visit, void *context)
{
    int result = each_function_in(elf_file_libelf(file), SHT_DYNSYM, visit, context);

    return result ? result : each_function_in(elf_file_libelf(file), SHT_SYMTAB, visit, context);
}

static int take_address(void *address, const struct elf_function *function)
{
    *(uint64_t *)address = function->address;
    return 1;
}

uint64_t elf_file_function_named(struct elf_file *file, const char *name)
{
    uint64_t address = 0;

    elf_file_each_matching_function(file, &(struct name_pattern){name, strlen(name) + 1}, 1,
                                    take_address, &address);
    return address;
}

bool elf_file_slot_function(struct elf_file *file, uint64_t slot, uint64_t *address)
{
    Elf *elf = elf_file_libelf(file);
    struct elf_function function;
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (struct table table = {0}; next_table(elf, SHT_RELA, &table);) {
        for (int i = 0; gelf_getrela(table.entries, i, &relocation); i++) {
            if (relocation.r_offset != slot)
                continue;
            Elf_Data *symbols = elf_getdata(elf_getscn(elf, table.link), NULL);
            if (!elf_file_fills_slot(file, &relocation) ||
                !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) ||
                !elf_function_of(&symbol, &function))
                return false;
            *address = function.address;
            return true;
        }
    }
    return false;
}

uint64_t elf_file_export(struct elf_file *file, const char *name, uint64_t *size)
{
    Elf *elf = elf_file_libelf(file);
    struct table table = {0};
    GElf_Sym symbol;

    if (!next_table(elf, SHT_DYNSYM, &table))
        return 0;
    for (int i = 0; gelf_getsym(table.entries, i, &symbol); i++) {
        const char *found =
            symbol.st_shndx == SHN_UNDEF ? NULL : elf_strptr(elf, table.link, symbol.st_name);
        if (!found || strcmp(found, name))
            continue;
        if (size)
            *size = symbol.st_size;
        return symbol.st_value;
    }
    return 0;
}

void elf_file_read_relocated(struct elf_file *file, uint64_t address, uint64_t *words, size_t count)
{
    Elf *elf = elf_file_libelf(file);
    GElf_Rela relocation;
    GElf_Sym symbol;

    /* A file that is not relocated, or has packed relocations, holds the pointers in place. */
    elf_file_read(file, address, words, count * sizeof(*words));
    for (struct table table = {0}; next_table(elf, SHT_RELA, &table);) {
        Elf_Data *symbols = elf_getdata(elf_getscn(elf, table.link), NULL);

        for (int i = 0; gelf_getrela(table.entries, i, &relocation); i++) {
            uint64_t index = (relocation.r_offset - address) / sizeof(*words);
            if (index >= count)
                continue;
            bool named = gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol);
            words[index] = (uint64_t)relocation.r_addend + (named ? symbol.st_value : 0);
        }
    }
}
