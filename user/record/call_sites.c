#include "record/call_sites.h"

#include "arch/arch.h"
#include "base/error.h"
#include "base/map.h"
#include "probe/code_range.h"
#include "probe/elf_tables.h"
#include "stack/demangle.h"

#include <capstone/capstone.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_INSTRUCTION 15
/* Bounds the time that one frame can take. */
#define LONGEST_FUNCTION (1 << 20)

struct call_sites {
    struct elf_file *file;
    struct symbolizer *symbolizer;
    bool is_arm64;
    csh capstone;
    cs_insn *decoded;
    struct map swept;      /* by a function's start: how many of its bytes have been decoded */
    struct map call_sizes; /* uint8_t, by return address, in those bytes */
    struct map slot_names; /* uint64_t, where the name is, by the address of a GOT slot */
    struct elf_name slot_name;
    char callee[1024];
};

static int note_slot(void *slot_names, uint64_t slot, uint64_t name_at)
{
    uint64_t *value = map_ensure(slot_names, slot);

    if (!value)
        return -1;
    *value = name_at;
    return 0;
}

static int load(struct call_sites *sites, int fd)
{
    if (!(sites->file = elf_file_open(fd)))
        return -1;
    sites->is_arm64 = elf_file_machine(sites->file) == EM_AARCH64;
    if (sites->is_arm64 ? cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &sites->capstone)
                        : cs_open(CS_ARCH_X86, CS_MODE_64, &sites->capstone) ||
                              cs_option(sites->capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT))
        return fail("Capstone cannot decode this architecture");
    if (!(sites->decoded = cs_malloc(sites->capstone)))
        return fail_no_memory();
    return elf_file_each_slot(sites->file, note_slot, &sites->slot_names);
}

struct call_sites *call_sites_open(int fd, struct symbolizer *symbolizer)
{
    struct call_sites *sites = malloc(sizeof(*sites));

    if (!sites) {
        fail_no_memory();
        return NULL;
    }
    *sites = (struct call_sites){.symbolizer = symbolizer,
                                 .swept = MAP_OF(uint64_t),
                                 .call_sizes = MAP_OF(uint8_t),
                                 .slot_names = MAP_OF(uint64_t)};
    if (!load(sites, fd))
        return sites;
    call_sites_close(sites);
    return NULL;
}

void call_sites_close(struct call_sites *sites)
{
    if (!sites)
        return;
    if (sites->decoded)
        cs_free(sites->decoded, 1);
    if (sites->capstone)
        cs_close(&sites->capstone);
    map_clear(&sites->swept);
    map_clear(&sites->call_sizes);
    map_clear(&sites->slot_names);
    elf_file_close(sites->file);
    free(sites);
}

static const char *name_in_slot(struct call_sites *sites, uint64_t slot)
{
    const uint64_t *name_at = map_find(&sites->slot_names, slot);

    return name_at ? elf_file_name_at(sites->file, *name_at, &sites->slot_name) : NULL;
}

static const char *name_at(struct call_sites *sites, uint64_t target)
{
    uint64_t start, slot;
    const char *symbol = symbolizer_symbol_at(sites->symbolizer, target, &start);

    if (symbol && start == target)
        return symbol;
    return arch_of(sites->file)->find_stub_slot(sites->file, target, &slot)
               ? name_in_slot(sites, slot)
               : NULL;
}

static bool spell(struct call_sites *sites, const uint8_t *code, size_t size, uint64_t address,
                  struct call_site *site)
{
    if (!cs_disasm_iter(sites->capstone, &code, &size, &address, sites->decoded))
        return false;
    snprintf(site->text, sizeof(site->text), "%s %s", sites->decoded->mnemonic,
             sites->decoded->op_str);
    return true;
}

/* Capstone 4 does not know the calls that authenticate their target. */
static bool spell_authenticated(uint32_t word, struct call_site *site)
{
    unsigned target = word >> 5 & 31, modifier = word & 31;
    char key = word >> 10 & 1 ? 'b' : 'a';

    if ((word & 0xfffff81f) == 0xd63f081f)
        snprintf(site->text, sizeof(site->text), "blra%cz x%u", key, target);
    else if ((word & 0xfffff81f) == 0xd73f081f)
        snprintf(site->text, sizeof(site->text), "blra%c x%u, sp", key, target);
    else if ((word & 0xfffff800) == 0xd73f0800)
        snprintf(site->text, sizeof(site->text), "blra%c x%u, x%u", key, target, modifier);
    else
        return false;
    return true;
}

static bool find_on_arm64(struct call_sites *sites, uint64_t end, struct call_site *site)
{
    uint32_t word;
    uint64_t address = end - sizeof(word);

    site->size = sizeof(word);
    if (end % sizeof(word) || elf_file_read(sites->file, address, &word, 4) != sizeof(word))
        return false;
    bool is_direct = (word & 0xfc000000) == 0x94000000;
    if (is_direct)
        site->callee = name_at(sites, address + (uint64_t)((int32_t)(word << 6) / 16));
    if (is_direct || (word & 0xfffffc1f) == 0xd63f0000)
        return spell(sites, (const uint8_t *)&word, sizeof(word), address, site);
    return spell_authenticated(word, site);
}

/*
 * Bytes before an address can be read as several calls, so only decoding forward tells which is
 * meant. It stops for good at an instruction that Capstone does not know.
 */
static void sweep(struct call_sites *sites, uint64_t start, uint64_t end)
{
    uint64_t *swept = map_ensure(&sites->swept, start);

    if (!swept || start + *swept >= end)
        return;
    uint64_t address = start + *swept;
    size_t size = end - address + LONGEST_INSTRUCTION;
    uint8_t *bytes = malloc(size);
    const uint8_t *code = bytes;

    size = bytes ? elf_file_read(sites->file, address, bytes, size) : 0;
    while (size && address < end &&
           cs_disasm_iter(sites->capstone, &code, &size, &address, sites->decoded)) {
        uint8_t *call_size =
            sites->decoded->id == X86_INS_CALL ? map_ensure(&sites->call_sizes, address) : NULL;

        if (call_size)
            *call_size = (uint8_t)sites->decoded->size;
    }
    *swept = address - start;
    free(bytes);
}

static const char *callee_on_x86_64(struct call_sites *sites, const uint8_t *code, size_t size,
                                    uint64_t end)
{
    /* Padding that linkers and thread-local accesses add, and the prefix of MPX. */
    static const uint8_t prefixes[] = {0x66, 0x67, 0x48, 0xf2};
    int32_t distance;
    size_t at = 0;

    while (at < size && memchr(prefixes, code[at], sizeof(prefixes)))
        at++;
    if (size - at <= sizeof(distance))
        return NULL;
    memcpy(&distance, code + size - sizeof(distance), sizeof(distance));
    if (size - at == 5 && code[at] == 0xe8)
        return name_at(sites, end + (uint64_t)distance);
    if (size - at == 6 && code[at] == 0xff && code[at + 1] == 0x15)
        return name_in_slot(sites, end + (uint64_t)distance);
    return NULL;
}

static bool find_on_x86_64(struct call_sites *sites, uint64_t end, struct call_site *site)
{
    uint8_t code[LONGEST_INSTRUCTION];
    struct code_range range;

    if ((!code_range_described_at(sites->file, end - 1, &range) &&
         !symbolizer_symbol_at(sites->symbolizer, end - 1, &range.start)) ||
        end - range.start > LONGEST_FUNCTION)
        return false;
    sweep(sites, range.start, end);
    const uint8_t *size = map_find(&sites->call_sizes, end);
    if (!size || *size > sizeof(code) ||
        elf_file_read(sites->file, end - *size, code, *size) != *size)
        return false;
    site->size = *size;
    site->callee = callee_on_x86_64(sites, code, *size, end);
    return spell(sites, code, *size, end - *size, site);
}

bool call_sites_find(struct call_sites *sites, uint64_t return_address, struct call_site *site)
{
    site->callee = NULL;
    if (!(sites->is_arm64 ? find_on_arm64 : find_on_x86_64)(sites, return_address, site))
        return false;
    if (site->callee) {
        demangle(site->callee, sites->callee, sizeof(sites->callee));
        site->callee = sites->callee;
    }
    return true;
}
