#include "probe/elf_tables.h"

#include "base/array.h"
#include "base/error.h"

#include <gelf.h>
#include <limits.h>

/* Small enough to stay in the processor's cache. */
#define PIECE_SIZE ((size_t)64 * 1024)
#define PIECE_ENTRIES 1024
/* Patterns that share this much of their start are sought in one pass. */
#define SHORTEST_STEM 4

/* Of a section, in the file. It is empty if the section is not what it should be. */
struct extent {
    uint64_t offset, size;
    size_t link;
};

struct symbol_section {
    struct extent symbols, names;
};

static struct extent extent_of(Elf_Scn *section, uint32_t type)
{
    GElf_Shdr header;

    /* Entries refer to each other by 32 bits, and a sparse file could claim any size. */
    if (!gelf_getshdr(section, &header) || header.sh_type != type ||
        header.sh_flags & SHF_COMPRESSED || header.sh_size > UINT32_MAX)
        return (struct extent){0};
    return (struct extent){header.sh_offset, header.sh_size, header.sh_link};
}

static struct symbol_section symbols_in(struct elf_file *file, Elf_Scn *section, uint32_t type)
{
    struct extent symbols = extent_of(section, type);

    return (struct symbol_section){
        symbols, extent_of(elf_getscn(elf_file_libelf(file), symbols.link), SHT_STRTAB)};
}

static struct symbol_section first_symbols(struct elf_file *file, uint32_t type)
{
    struct symbol_section found = {0};

    for (Elf_Scn *section = NULL;
         !found.symbols.size && (section = elf_nextscn(elf_file_libelf(file), section));)
        found = symbols_in(file, section, type);
    return found;
}

static size_t read_piece(const struct elf_file *file, struct extent extent, uint64_t skipped,
                         void *buffer, size_t size)
{
    return skipped < extent.size ? elf_file_read_offset(file, extent.offset + skipped, buffer,
                                                        MIN(size, extent.size - skipped))
                                 : 0;
}

static bool has_name(const struct symbol_section *section, const Elf64_Sym *symbol)
{
    return symbol->st_name && symbol->st_name < section->names.size;
}

const char *elf_file_name_at(const struct elf_file *file, uint64_t name_at, struct elf_name *name)
{
    name->text[elf_file_read_offset(file, name_at, name->text, sizeof(name->text) - 1)] = '\0';
    return name->text[0] ? name->text : NULL;
}

bool elf_function_of(const Elf64_Sym *symbol, struct elf_function *function)
{
    unsigned visibility = ELF64_ST_VISIBILITY(symbol->st_other);

    *function = (struct elf_function){
        .address = symbol->st_value,
        .size = symbol->st_size,
        .exported = ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
                    (visibility == STV_DEFAULT || visibility == STV_PROTECTED),
    };
    /* Not STT_GNU_IFUNC, whose address is that of a resolver and not of the function. */
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_shndx != SHN_ABS;
}

static int each_function_in(const struct elf_file *file, const struct symbol_section *section,
                            elf_function_visitor *visit, void *context)
{
    Elf64_Sym symbols[PIECE_ENTRIES];
    struct elf_function function;
    int result = 0;

    for (uint64_t done = 0, size = sizeof(symbols); !result && size == sizeof(symbols);
         done += size) {
        size = read_piece(file, section->symbols, done, symbols, sizeof(symbols));
        for (size_t i = 0; !result && i < size / sizeof(*symbols); i++) {
            if (!has_name(section, &symbols[i]) || !elf_function_of(&symbols[i], &function))
                continue;
            function.name_at = section->names.offset + symbols[i].st_name;
            result = visit(context, &function);
        }
    }
    return result;
}

int elf_file_each_nameless_function(struct elf_file *file, elf_function_visitor *visit,
                                    void *context)
{
    struct symbol_section dynamic = first_symbols(file, SHT_DYNSYM);
    struct symbol_section full = first_symbols(file, SHT_SYMTAB);

    return each_function_in(file, &dynamic, visit, context)
               ?: each_function_in(file, &full, visit, context);
}

/* The names are scanned first, in the file's order: symbols point at them in no order at all. */
struct name_search {
    struct elf_file *file;
    const struct name_pattern *patterns;
    size_t count;
    elf_function_visitor *visit;
    void *context;

    ARRAY(struct name_pattern) stems;
    size_t longest;
    char *piece; /* PIECE_SIZE, and `longest` more for a match that starts at its end */
    struct symbol_section section;
    uint8_t *matches; /* a bit for each byte of the names */
};

static int add_stem(struct name_search *search, struct name_pattern pattern)
{
    search->longest = MAX(search->longest, pattern.size);
    array_for_each (stem, &search->stems) {
        size_t shared = 0;

        while (shared < MIN(stem->size, pattern.size) && stem->text[shared] == pattern.text[shared])
            shared++;
        if (shared >= SHORTEST_STEM) {
            stem->size = shared;
            return 0;
        }
    }
    return array_push(&search->stems, pattern);
}

static bool starts_with_pattern(const struct name_search *search, const char *text, size_t size)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->patterns[i].size <= size &&
            !memcmp(text, search->patterns[i].text, search->patterns[i].size))
            return true;
    return false;
}

/* A linker lets a name be the tail of another, so a match can start anywhere. */
static bool mark_matches(struct name_search *search, uint64_t skipped, size_t size)
{
    const char *end = search->piece + size;
    bool any = false;

    array_for_each (stem, &search->stems) {
        for (const char *hit = search->piece;
             hit < end && (hit = memmem(hit, (size_t)(end - hit), stem->text, stem->size)); hit++) {
            uint64_t place = skipped + (uint64_t)(hit - search->piece);

            if (!starts_with_pattern(search, hit, (size_t)(end - hit)))
                continue;
            search->matches[place / CHAR_BIT] |= 1 << place % CHAR_BIT;
            any = true;
        }
    }
    return any;
}

static int visit_if_marked(void *context, const struct elf_function *function)
{
    const struct name_search *search = context;
    uint64_t place = function->name_at - search->section.names.offset;
    struct elf_function named = *function;
    struct elf_name name;

    if (!(search->matches[place / CHAR_BIT] >> place % CHAR_BIT & 1))
        return 0;
    named.name = elf_file_name_at(search->file, function->name_at, &name);
    return named.name ? search->visit(search->context, &named) : 0;
}

static int search_section(struct name_search *search, uint32_t type)
{
    bool any = false;

    search->section = first_symbols(search->file, type);
    if (!(search->matches = calloc(search->section.names.size / CHAR_BIT + 1, 1)))
        return fail_no_memory();
    for (uint64_t done = 0, size; (size = read_piece(search->file, search->section.names, done,
                                                     search->piece, PIECE_SIZE + search->longest));
         done += PIECE_SIZE)
        any |= mark_matches(search, done, size);
    int result =
        any ? each_function_in(search->file, &search->section, visit_if_marked, search) : 0;
    free(search->matches);
    return result;
}

int elf_file_each_matching_function(struct elf_file *file, const struct name_pattern *patterns,
                                    size_t count, elf_function_visitor *visit, void *context)
{
    struct name_search search = {file, patterns, count, visit, context};
    int result = 0;

    for (size_t i = 0; !result && i < count; i++)
        result = add_stem(&search, patterns[i]);
    if (!result && !(search.piece = malloc(PIECE_SIZE + search.longest)))
        result = fail_no_memory();
    if (!result && count)
        result = search_section(&search, SHT_DYNSYM) ?: search_section(&search, SHT_SYMTAB);
    free(search.piece);
    array_free(&search.stems);
    return result;
}

/* Other relocations fill variables, which the program can point elsewhere. */
bool elf_file_fills_slot(const struct elf_file *file, const Elf64_Rela *relocation)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);

    if (elf_file_machine(file) == EM_AARCH64)
        return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

static int each_slot_in(struct elf_file *file, struct extent relocations,
                        int (*visit)(void *context, uint64_t slot, uint64_t name_at), void *context)
{
    struct symbol_section section =
        symbols_in(file, elf_getscn(elf_file_libelf(file), relocations.link), SHT_DYNSYM);
    Elf64_Rela entries[PIECE_ENTRIES];
    Elf64_Sym symbol;
    int result = 0;

    for (uint64_t done = 0, size = sizeof(entries); !result && size == sizeof(entries);
         done += size) {
        size = read_piece(file, relocations, done, entries, sizeof(entries));
        for (size_t i = 0; !result && i < size / sizeof(*entries); i++)
            if (elf_file_fills_slot(file, &entries[i]) &&
                read_piece(file, section.symbols, ELF64_R_SYM(entries[i].r_info) * sizeof(symbol),
                           &symbol, sizeof(symbol)) == sizeof(symbol) &&
                has_name(&section, &symbol))
                result = visit(context, entries[i].r_offset, section.names.offset + symbol.st_name);
    }
    return result;
}

int elf_file_each_slot(struct elf_file *file,
                       int (*visit)(void *context, uint64_t slot, uint64_t name_at), void *context)
{
    int result = 0;

    for (Elf_Scn *section = NULL;
         !result && (section = elf_nextscn(elf_file_libelf(file), section));)
        result = each_slot_in(file, extent_of(section, SHT_RELA), visit, context);
    return result;
}
