#include "stack/debug_info.h"

#include "base/error.h"
#include "stack/debug_file.h"
#include "stack/range_index.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#define MAX_NESTING 256

struct unit {
    Dwarf_Die entry;
    struct range_index functions; /* to offsets of entries; filled on first use */
    bool indexed;
};

struct debug_info {
    Dwarf *dwarf, *shared_dwarf;
    struct debug_file shared;
    ARRAY(struct unit) units;
    struct range_index unit_ranges; /* our own, since clang writes no .debug_aranges */
};

static bool holds_strings(const char *section_name)
{
    return section_name && !strstr(section_name, "debug_str_offsets") &&
           (strstr(section_name, "debug_str") || strstr(section_name, "debug_line_str"));
}

/* libdw takes this on trust, and would read past the section. */
static bool strings_are_terminated(Elf *elf)
{
    GElf_Shdr header;
    size_t names;

    if (elf_getshdrstrndx(elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            !holds_strings(elf_strptr(elf, names, header.sh_name)))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

static Dwarf *open_dwarf(struct elf_file *file)
{
    Dwarf *dwarf = dwarf_begin_elf(elf_file_libelf(file), DWARF_C_READ, NULL);

    /* Only now are the sections decompressed. */
    if (dwarf && strings_are_terminated(elf_file_libelf(file)))
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}

static int index_ranges(struct range_index *index, Dwarf_Die *entry, uintptr_t value)
{
    Dwarf_Addr base, start, end;

    /* Linkers move the ranges of the code that they discard to 0 or 1. */
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start > 1 && range_index_add(index, start, end, value))
            return -1;
    return 0;
}

static int index_units(struct debug_info *info)
{
    struct unit unit = {0};
    uint8_t type;

    for (Dwarf_CU *cursor = NULL;
         !dwarf_get_units(info->dwarf, cursor, &cursor, NULL, &type, &unit.entry, NULL);) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (index_ranges(&info->unit_ranges, &unit.entry, info->units.count) ||
            array_push(&info->units, unit))
            return -1;
    }
    range_index_sort(&info->unit_ranges);
    return 0;
}

/*
 * False if the DWARF needs a shared file that is missing. It must not be used then: libdw would
 * open whatever path it names, be that a device or a FIFO.
 */
static bool attach_shared_file(struct debug_info *info, const struct viewpoint *viewpoint)
{
    const void *build_id;
    const char *name;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &build_id);

    if (size <= 0)
        return size == 0;
    info->shared = debug_file_find_shared(name, build_id, (size_t)size, viewpoint);
    if (!info->shared.elf)
        return false;
    info->shared_dwarf = open_dwarf(info->shared.elf);
    if (!info->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(info->shared_dwarf, &name, &build_id))
        return false;
    dwarf_setalt(info->dwarf, info->shared_dwarf);
    return true;
}

struct debug_info *debug_info_open(struct elf_file *file, const struct viewpoint *viewpoint)
{
    struct debug_info *info = calloc(1, sizeof(*info));

    if (!info) {
        fail_no_memory();
        return NULL;
    }
    info->dwarf = open_dwarf(file);
    if (info->dwarf && attach_shared_file(info, viewpoint) && index_units(info)) {
        debug_info_close(info);
        return NULL;
    }
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    array_for_each (unit, &info->units)
        range_index_free(&unit->functions);
    array_free(&info->units);
    range_index_free(&info->unit_ranges);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    debug_file_close(&info->shared);
    free(info);
}

/*
 * Functions nest in namespaces, classes and other functions. `visited` only grows, so that wrong
 * sibling links cannot make an entry come twice.
 */
static int index_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth, Dwarf_Off *visited)
{
    Dwarf_Die entry;

    if (depth == MAX_NESTING || dwarf_child(parent, &entry))
        return 0;
    do {
        if (dwarf_dieoffset(&entry) <= *visited)
            return 0;
        *visited = dwarf_dieoffset(&entry);
        if (dwarf_tag(&entry) == DW_TAG_subprogram &&
            index_ranges(&unit->functions, &entry, *visited))
            return -1;
        if (index_functions(unit, &entry, depth + 1, visited))
            return -1;
    } while (!dwarf_siblingof(&entry, &entry));
    return 0;
}

static int ensure_indexed(struct unit *unit)
{
    Dwarf_Off visited = 0;

    if (unit->indexed)
        return 0;
    if (index_functions(unit, &unit->entry, 0, &visited)) {
        range_index_free(&unit->functions);
        return -1;
    }
    range_index_sort(&unit->functions);
    unit->indexed = true;
    return 0;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static bool number_attribute(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;

    return !dwarf_formudata(dwarf_attr(entry, name, &attribute), number);
}

/* The linkage name comes first, as only it has the namespace and the class. */
static const char *symbol_of(Dwarf_Die *function)
{
    const char *name = text_attribute(function, DW_AT_linkage_name);

    if (!name)
        name = text_attribute(function, DW_AT_MIPS_linkage_name);
    return name ? name : text_attribute(function, DW_AT_name);
}

static void place_at_call(struct unit *unit, Dwarf_Die *call, struct source_frame *frame)
{
    Dwarf_Files *files;
    Dwarf_Word number;

    if (number_attribute(call, DW_AT_call_file, &number) &&
        !dwarf_getsrcfiles(&unit->entry, &files, NULL))
        frame->file = dwarf_filesrc(files, number, NULL, NULL);
    if (number_attribute(call, DW_AT_call_line, &number))
        frame->line = (uint32_t)number;
}

static void place_at_address(struct unit *unit, uint64_t address, struct source_frame *frame)
{
    Dwarf_Line *line = dwarf_getsrc_die(&unit->entry, address);
    int number;

    if (!line || dwarf_lineno(line, &number))
        return;
    frame->file = dwarf_linesrc(line, NULL, NULL);
    frame->line = (uint32_t)number;
}

/* Moves to the block or inlined call, directly inside a scope, that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    if (dwarf_child(scope, &child))
        return false;
    do {
        if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    } while (!dwarf_siblingof(&child, &child));
    return false;
}

static void add_inlined_calls(struct unit *unit, Dwarf_Die *scope, uint64_t address,
                              struct source_chain *chain)
{
    while (chain->count < MAX_SOURCE_FRAMES && enter_scope(scope, address)) {
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
            continue;
        place_at_call(unit, scope, &chain->frames[chain->count - 1]);
        chain->frames[chain->count++] = (struct source_frame){.symbol = symbol_of(scope)};
    }
}

int debug_info_find(struct debug_info *info, uint64_t address, struct source_chain *chain)
{
    const struct indexed_range *range = range_index_find(&info->unit_ranges, address, NULL);
    Dwarf_Die function;

    *chain = (struct source_chain){.count = 1};
    if (!range)
        return 0;
    struct unit *unit = &info->units.items[range->value];
    if (ensure_indexed(unit))
        return -1;
    chain->directory = text_attribute(&unit->entry, DW_AT_comp_dir);
    range = range_index_find(&unit->functions, address, NULL);
    if (range && dwarf_offdie(info->dwarf, range->value, &function)) {
        chain->function_start = range->start;
        chain->frames[0].symbol = symbol_of(&function);
        add_inlined_calls(unit, &function, address, chain);
    }
    place_at_address(unit, address, &chain->frames[chain->count - 1]);
    return 0;
}
