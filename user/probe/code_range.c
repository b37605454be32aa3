#include "probe/code_range.h"

#include "probe/elf_tables.h"

#include <dwarf.h>

/* These are the layouts that every linker and compiler uses for the default code model. */
struct index_header {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t eh_frame;
    uint32_t count;
};

struct index_entry {
    int32_t start, record; /* both from the header */
};

struct frame_record {
    uint32_t length;
    uint32_t common_record; /* 0 in a CIE, which describes no code */
    int32_t start;          /* from this field */
    uint32_t size;
};

#define read_object(file, address, object)                                                         \
    (elf_file_read(file, address, object, sizeof(*(object))) == sizeof(*(object)))

static bool read_record(const struct elf_file *file, uint64_t address, struct code_range *range)
{
    struct frame_record record;

    if (!read_object(file, address, &record) || record.length < sizeof(record) - 4)
        return false;
    range->start = address + offsetof(struct frame_record, start) + (uint64_t)record.start;
    range->size = record.common_record ? record.size : 0;
    range->next_record = address + sizeof(record.length) + record.length;
    return true;
}

static bool is_searchable(const struct index_header *header)
{
    return header->version == 1 && header->pointer_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
           header->count_encoding == DW_EH_PE_udata4 &&
           header->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

bool code_range_described_at(const struct elf_file *file, uint64_t address,
                             struct code_range *range)
{
    uint64_t index = elf_file_unwind_index(file), low = 0;
    struct index_entry entry, found = {0};
    struct index_header header;

    if (!index || !read_object(file, index, &header) || !is_searchable(&header))
        return false;
    for (uint64_t high = header.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (!read_object(file, index + sizeof(header) + middle * sizeof(entry), &entry))
            return false;
        if (index + (uint64_t)entry.start <= address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    /* A record in another encoding would not agree with the index on its start. */
    return low && read_record(file, index + (uint64_t)found.record, range) &&
           range->start == index + (uint64_t)found.start && code_range_holds(range, address);
}

struct symbol_search {
    uint64_t address;
    struct code_range *range;
};

static int match_symbol(void *context, const struct elf_function *function)
{
    struct symbol_search *search = context;

    *search->range = (struct code_range){.start = function->address, .size = function->size};
    return code_range_holds(search->range, search->address);
}

bool code_range_at(struct elf_file *file, uint64_t address, struct code_range *range)
{
    struct symbol_search search = {address, range};

    return code_range_described_at(file, address, range) ||
           elf_file_each_nameless_function(file, match_symbol, &search);
}

bool code_range_after(const struct elf_file *file, const struct code_range *range,
                      struct code_range *next)
{
    if (!range->next_record || !read_record(file, range->next_record, next))
        return false;
    if (!next->size && !read_record(file, next->next_record, next))
        return false;
    return code_range_described_at(file, next->start, next);
}
