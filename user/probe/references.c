#include "probe/references.h"

#include "arch/arch.h"
#include "base/error.h"
#include "probe/code_range.h"

#define CHUNK_SIZE (1 << 20)
/* What starts in a chunk can be read this far beyond it. */
#define MARGIN 2048
#define MAX_PLACES 8
#define MAX_REFERENCES 1024
#define MAX_PREFIX 128

struct chunk {
    const uint8_t *bytes;
    uint64_t address;
    size_t own, size; /* the second includes the margin */
};

/* Only one section is read, so that symbols and debug data cost nothing. */
static int each_chunk(struct elf_file *file, const char *section,
                      int (*visit)(void *context, const struct chunk *chunk), void *context)
{
    uint64_t start, size;
    int status = 0;

    if (!elf_file_section_range(file, section, &start, &size))
        return 0;
    uint8_t *bytes = malloc(CHUNK_SIZE + MARGIN);
    if (!bytes)
        return fail_no_memory();
    for (uint64_t at = 0; !status && at < size; at += CHUNK_SIZE) {
        size_t read = elf_file_read(file, start + at, bytes, MIN(size - at, CHUNK_SIZE + MARGIN));
        if (!read)
            break;
        status = visit(context, &(struct chunk){bytes, start + at, MIN(read, CHUNK_SIZE), read});
    }
    free(bytes);
    return status;
}

struct text_search {
    const char *text;
    address_list *places;
    size_t found;
};

static int search_chunk(void *context, const struct chunk *chunk)
{
    struct text_search *search = context;

    for (size_t at = 0; search->found < MAX_PLACES; at++, search->found++) {
        const uint8_t *match =
            memmem(chunk->bytes + at, chunk->size - at, search->text, strlen(search->text));
        if (!match || (at = (size_t)(match - chunk->bytes)) >= chunk->own)
            break;
        if (array_push(search->places, chunk->address + at))
            return -1;
    }
    return 0;
}

int references_find_bytes(struct elf_file *file, const char *text, address_list *places)
{
    return each_chunk(file, ".rodata", search_chunk, &(struct text_search){text, places});
}

int references_find_text(struct elf_file *file, const char *text, address_list *starts)
{
    size_t first = starts->count;

    if (references_find_bytes(file, text, starts))
        return -1;
    for (; first < starts->count; first++) {
        uint64_t *start = &starts->items[first];
        uint8_t before;

        for (int i = 0; i < MAX_PREFIX && elf_file_read(file, *start - 1, &before, 1) && before;
             i++)
            --*start;
    }
    return 0;
}

struct code_search {
    struct sought sought; /* first, so that its callback finds the rest */
    struct elf_file *file;
    const address_list *targets;
    reference_list *found;
    size_t seen;
    int status;
};

static void note_reference(struct sought *sought, uint64_t place, uint64_t target)
{
    struct code_search *search = (struct code_search *)sought;
    struct code_range range;

    array_for_each (wanted, search->targets)
        if (*wanted == target && search->seen++ < MAX_REFERENCES &&
            code_range_described_at(search->file, place, &range) && range.start != target)
            search->status |= array_push(search->found, (struct reference){target, range.start});
}

static int scan_chunk(void *context, const struct chunk *chunk)
{
    struct code_search *search = context;

    arch_of(search->file)
        ->scan_references(chunk->bytes, chunk->own, chunk->size, chunk->address, &search->sought);
    return search->status;
}

int references_find(struct elf_file *file, const address_list *targets, reference_list *found)
{
    struct code_search search = {{UINT64_MAX, 0, note_reference}, file, targets, found};

    array_for_each (target, targets) {
        search.sought.lowest = MIN(search.sought.lowest, *target);
        search.sought.highest = MAX(search.sought.highest, *target);
    }
    return targets->count ? each_chunk(file, ".text", scan_chunk, &search) : 0;
}
