/* Decoded by masks: few instructions matter, and Capstone 4 lacks pointer authentication. */
#include "arch/arch.h"

#include <string.h>

enum {
    BASE = 19,
    FP = 29,
    LINK = 30,
    SP_OR_ZERO = 31
};

#define NOP 0xd503201fU
#define BTI_C 0xd503245fU
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU
#define RET 0xd65f03c0U

/* How many bytes of code after an adrp can still use its page. */
#define PAGE_USE_REACH 1024

/* In the kernel's struct rt_sigframe: x0 to x30, then sp and pc. */
#define SIGNAL_SLOT(number) (312 + 8 * (number))

static bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    int64_t sign = (int64_t)1 << (width - 1);

    return (field(word, lowest, width) ^ sign) - sign;
}

/* The bit of the register that a field names. */
static uint32_t register_bit(uint32_t word, unsigned lowest)
{
    uint32_t number = field(word, lowest, 5);

    return number == SP_OR_ZERO ? 0 : 1U << number;
}

static void describe_direct(struct instruction *instruction, enum flow flow, int64_t words)
{
    instruction->flow = flow;
    instruction->target = instruction->address + (uint64_t)(words * 4);
    instruction->handling = HANDLING_EMULATED;
}

static void describe_register_branch(uint32_t word, struct instruction *instruction)
{
    bool plain = matches(word, 0xff9ffc1f, 0xd61f0000); /* br, blr, ret */

    instruction->handling = plain ? HANDLING_EMULATED : HANDLING_UNSAFE;
    if (word == RET || matches(word, 0xfffffbff, 0xd65f0bff)) /* retaa, retab */
        instruction->flow = FLOW_RETURN;
    else
        instruction->flow = field(word, 21, 1) ? FLOW_CALL : FLOW_INDIRECT_JUMP;
}

static void describe_system(uint32_t word, struct instruction *instruction)
{
    if (word == PACIASP || word == PACIBSP) {
        instruction->uses_link = true;
    } else if (matches(word, 0xffffffe0, 0xd53bd040)) { /* mrs from tpidr_el0 */
        instruction->written = register_bit(word, 0);
    } else if (word != NOP && !matches(word, 0xffffff3f, 0xd503241f)) { /* bti */
        instruction->handling = HANDLING_UNSAFE;
        return;
    }
    instruction->understood = true;
}

static void describe_control(uint32_t word, struct instruction *instruction)
{
    if (matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
        describe_direct(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP, signed_field(word, 0, 26));
    } else if (matches(word, 0x7e000000, 0x34000000)) { /* cbz, cbnz */
        describe_direct(instruction, FLOW_BRANCH, signed_field(word, 5, 19));
    } else if (matches(word, 0x7e000000, 0x36000000)) { /* tbz, tbnz */
        describe_direct(instruction, FLOW_BRANCH, signed_field(word, 5, 14));
    } else if (matches(word, 0xff000000, 0x54000000)) { /* b.cond, and the newer bc.cond */
        describe_direct(instruction, FLOW_BRANCH, signed_field(word, 5, 19));
        if (field(word, 4, 1))
            instruction->handling = HANDLING_UNSAFE;
    } else if (matches(word, 0xfe000000, 0xd6000000)) {
        describe_register_branch(word, instruction);
    } else {
        describe_system(word, instruction);
    }
}

static void describe_immediate_arithmetic(uint32_t word, struct instruction *instruction)
{
    bool add_or_sub = matches(word, 0x1f800000, 0x11000000);

    instruction->written = register_bit(word, 0);
    if (matches(word, 0x1f000000, 0x10000000)) /* adr, adrp */
        instruction->handling = HANDLING_EMULATED;
    if (matches(word, 0xbf8003ff, 0x910003ff)) { /* add or sub, from sp to sp */
        int64_t amount = (int64_t)field(word, 10, 12) << (12 * field(word, 22, 1));
        instruction->stack_growth = field(word, 30, 1) ? amount : -amount;
        instruction->understood = true;
        return;
    }
    /* Register 31 can be sp here, but not where flags are set: cmp, cmn and tst. */
    instruction->understood = instruction->written || (add_or_sub && field(word, 29, 1)) ||
                              matches(word, 0x7f800000, 0x72000000);
}

static void describe_register_arithmetic(uint32_t word, struct instruction *instruction)
{
    if (matches(word, 0x1fe00000, 0x1a400000)) { /* ccmp, ccmn */
        instruction->understood = true;
        return;
    }
    instruction->written = register_bit(word, 0);
    if (matches(word, 0xffe0ffe0, 0xaa0003e0)) /* mov */
        instruction->copied = register_bit(word, 16);
    instruction->uses_link = instruction->copied == 1U << LINK;
    if (matches(word, 0x1f200000, 0x0b200000)) /* extended add and sub, which can write sp */
        instruction->understood = instruction->written || field(word, 29, 1);
    else /* logic, add and sub; conditional select; multiply */
        instruction->understood = matches(word, 0x1e000000, 0x0a000000) ||
                                  matches(word, 0x1fe00000, 0x1a800000) ||
                                  matches(word, 0x1f000000, 0x1b000000);
}

/* `step` is what the instruction adds to its base register. */
static void describe_transfer(uint32_t word, uint32_t registers, bool loads, int64_t step,
                              struct instruction *instruction)
{
    uint32_t base = field(word, 5, 5);

    if (field(word, 26, 1)) /* vector registers */
        registers = 0;
    instruction->understood = loads || base == SP_OR_ZERO || base == FP;
    instruction->written = loads ? registers : 0;
    instruction->uses_link = registers & 1U << LINK;
    if (base == SP_OR_ZERO)
        instruction->stack_growth = -step;
    else if (step)
        instruction->written |= 1U << base;
}

static void describe_pair(uint32_t word, struct instruction *instruction)
{
    uint32_t width = field(word, 30, 2), vector = field(word, 26, 1);

    if (width == 3 || (width == 1 && !vector)) /* ldpsw, and extensions */
        return;
    int64_t scale = 4 << (vector ? width : width / 2);
    describe_transfer(word, register_bit(word, 0) | register_bit(word, 10), field(word, 22, 1),
                      field(word, 23, 1) ? signed_field(word, 15, 7) * scale : 0, instruction);
}

static void describe_memory(uint32_t word, struct instruction *instruction)
{
    bool loads = field(word, 22, field(word, 26, 1) ? 1 : 2);

    if (matches(word, 0x3b000000, 0x18000000)) {
        /* A literal load: Linux 5.10 dereferences its user address in the kernel. */
        instruction->handling = HANDLING_UNSAFE;
        instruction->written = field(word, 26, 1) ? 0 : register_bit(word, 0);
        instruction->understood = true;
    } else if (matches(word, 0x3f000000, 0x08000000) || /* exclusive */
               matches(word, 0x3b200c00, 0x19000400)) { /* memory copy and set */
        instruction->handling = HANDLING_UNSAFE;
    } else if (matches(word, 0x3a000000, 0x28000000)) {
        describe_pair(word, instruction);
    } else if (matches(word, 0x3b200000, 0x38000000)) { /* a 9-bit offset, perhaps written back */
        describe_transfer(word, register_bit(word, 0), loads,
                          field(word, 10, 1) ? signed_field(word, 12, 9) : 0, instruction);
    } else if (matches(word, 0x3b000000, 0x39000000) || /* a scaled offset */
               matches(word, 0x3b200c00, 0x38200800)) { /* an offset in a register */
        describe_transfer(word, register_bit(word, 0), loads, 0, instruction);
    }
}

static bool decode(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    uint32_t word;

    (void)decoder;
    if (size < sizeof(word) || address % sizeof(word))
        return false;
    memcpy(&word, code, sizeof(word));
    *instruction = (struct instruction){
        .address = address, .size = sizeof(word), .handling = HANDLING_STEPPED};
    if (matches(word, 0x1c000000, 0x14000000))
        describe_control(word, instruction);
    else if (matches(word, 0x1c000000, 0x10000000))
        describe_immediate_arithmetic(word, instruction);
    else if (matches(word, 0x0e000000, 0x0a000000))
        describe_register_arithmetic(word, instruction);
    else if (matches(word, 0x0a000000, 0x08000000))
        describe_memory(word, instruction);
    else if (matches(word, 0x1e000000, 0)) /* udf, and what is reserved */
        instruction->handling = HANDLING_UNSAFE;
    return true;
}

/* Of adr, in bytes, and of adrp, in pages. */
static uint64_t address_distance(uint32_t word)
{
    return (uint64_t)(signed_field(word, 5, 19) * 4 + field(word, 29, 2));
}

static uint32_t word_at(const uint8_t *code, size_t at)
{
    uint32_t word;

    memcpy(&word, code + at, sizeof(word));
    return word;
}

/* An adrp gives a page. What adds to its register, or loads through it, gives the rest. */
static void scan_page_uses(const uint8_t *code, size_t size, uint64_t address, uint64_t page,
                           struct sought *sought)
{
    uint32_t holder = field(word_at(code, 0), 0, 5);

    for (size_t at = 4; at + 4 <= MIN(size, PAGE_USE_REACH); at += 4) {
        uint32_t word = word_at(code, at);
        bool adds = matches(word, 0xffc00000, 0x91000000);
        bool loads = matches(word, 0x3b000000, 0x39000000); /* a scaled offset */
        unsigned scale = matches(word, 0x04800000, 0x04800000) ? 4 : field(word, 30, 2);

        if (matches(word, 0x9f00001f, 0x90000000 | holder))
            return;
        if (!(adds || loads) || field(word, 5, 5) != holder)
            continue;
        sought->note(sought, address, page + (field(word, 10, 12) << (adds ? 0 : scale)));
        if (adds && field(word, 0, 5) == holder)
            return;
    }
}

static void scan_references(const uint8_t *code, size_t own, size_t size, uint64_t address,
                            struct sought *sought)
{
    const struct sought pages = {sought->lowest / 4096 * 4096, sought->highest};

    for (size_t at = 0; at < own && at + 4 <= size; at += 4) {
        uint32_t word = word_at(code, at);
        uint64_t here = address + at, target;

        if (matches(word, 0x9f000000, 0x90000000)) { /* adrp */
            target = (here / 4096 + address_distance(word)) * 4096;
            if (may_be_sought(&pages, target))
                scan_page_uses(code + at, size - at, here, target, sought);
            continue;
        }
        if (matches(word, 0x7c000000, 0x14000000)) /* b, bl */
            target = here + (uint64_t)(signed_field(word, 0, 26) * 4);
        else if (matches(word, 0x9f000000, 0x10000000)) /* adr, which a linker can make of adrp */
            target = here + address_distance(word);
        else
            continue;
        if (may_be_sought(sought, target))
            sought->note(sought, here, target);
    }
}

/* An entry is `adrp x16; ldr x17, [x16, #]; add x16, x16, #; br x17`, perhaps with guards. */
static bool find_stub_slot(const struct elf_file *file, uint64_t address, uint64_t *slot)
{
    const uint32_t autia1716 = 0xd503219f, br_x17 = 0xd61f0220;
    uint32_t words[6] = {0};

    elf_file_read(file, address, words, sizeof(words));
    size_t guards = words[0] == BTI_C;
    const uint32_t *stub = words + guards;
    if (!matches(stub[0], 0x9f00001f, 0x90000010) || !matches(stub[1], 0xffc003ff, 0xf9400211) ||
        !matches(stub[2], 0xffc003ff, 0x91000210) || stub[stub[3] == autia1716 ? 4 : 3] != br_x17)
        return false;
    *slot = ((address + 4 * guards) / 4096 + address_distance(stub[0])) * 4096 +
            field(stub[1], 10, 12) * 8;
    return true;
}

static bool starts_trampoline(const struct elf_file *file, uint64_t address)
{
    static const uint32_t sigreturn[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
    uint32_t words[2] = {0};

    elf_file_read(file, address, words, sizeof(words));
    return !memcmp(words, sigreturn, sizeof(words));
}

static struct unwind_value saved_by_kernel(int number)
{
    return (struct unwind_value){
        .source = UNWIND_LOAD, .from = UNWIND_SP, .offset = SIGNAL_SLOT(number)};
}

static bool find_signal_rule(const struct elf_file *file, uint64_t address,
                             struct unwind_rule *rule)
{
    /* An address between instructions is a return address less one. */
    if (address % 4 ? !starts_trampoline(file, address + 1)
                    : !starts_trampoline(file, address) && !starts_trampoline(file, address - 4))
        return false;
    *rule = (struct unwind_rule){.kind = UNWIND_SIGNAL,
                                 .cfa = saved_by_kernel(31),
                                 .pc = saved_by_kernel(32),
                                 .fp = saved_by_kernel(FP),
                                 .base = saved_by_kernel(BASE),
                                 .link_offset = SIGNAL_SLOT(LINK)};
    return true;
}

const struct arch arch_arm64 = {
    .argument_registers = {0, 1, 2, 3, 4, 5, 6, 7},
    .argument_count = 8,
    .result_register = 8,
    .link_bit = 1U << LINK,
    .emulates_return = true,
    .dwarf = {.sp = 31, .fp = FP, .base = BASE, .link = LINK, .pc = 32, .return_address = LINK},
    .decode = decode,
    .scan_references = scan_references,
    .find_stub_slot = find_stub_slot,
    .find_signal_rule = find_signal_rule,
};
