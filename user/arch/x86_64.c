#include "arch/arch.h"
#include "base/error.h"

#include <capstone/capstone.h>
#include <stdlib.h>
#include <string.h>

/* In the order of struct pt_regs. */
enum {
    R15,
    R14,
    R13,
    R12,
    RBP,
    RBX,
    R11,
    R10,
    R9,
    R8,
    RAX,
    RCX,
    RDX,
    RSI,
    RDI,
    REGISTER_COUNT
};

#define NUMBERED(n) [R##n] = {X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B}

static const x86_reg register_parts[REGISTER_COUNT][5] = {
    [RAX] = {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    [RBX] = {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    [RCX] = {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    [RDX] = {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    [RSI] = {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    [RDI] = {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    [RBP] = {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    NUMBERED(8),
    NUMBERED(9),
    NUMBERED(10),
    NUMBERED(11),
    NUMBERED(12),
    NUMBERED(13),
    NUMBERED(14),
    NUMBERED(15),
};

struct decoder {
    csh capstone;
    cs_insn *decoded;
};

static void close_decoder(struct decoder *decoder)
{
    if (decoder->decoded)
        cs_free(decoder->decoded, 1);
    cs_close(&decoder->capstone);
    free(decoder);
}

static int open_decoder(struct decoder **result)
{
    struct decoder *decoder = calloc(1, sizeof(*decoder));

    if (!decoder)
        return fail_no_memory();
    if (!cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->capstone) &&
        !cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON))
        decoder->decoded = cs_malloc(decoder->capstone);
    if (!decoder->decoded) {
        close_decoder(decoder);
        return fail("Capstone cannot decode x86-64");
    }
    *result = decoder;
    return 0;
}

/* 0 for anything but a part of a general register. */
static uint32_t register_bit(x86_reg part)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        for (size_t j = 0; j < COUNT_OF(register_parts[i]); j++)
            if (register_parts[i][j] == part)
                return 1U << i;
    return 0;
}

static bool is_emulated(const uint8_t *code, size_t size)
{
    switch (size) {
    case 1: /* push, nop */
        return (code[0] & 0xf8) == 0x50 || code[0] == 0x90;
    case 2: /* push of r8 to r15, short jmp and jcc */
        return (code[0] == 0x41 && (code[1] & 0xf8) == 0x50) || code[0] == 0xeb ||
               (code[0] & 0xf0) == 0x70;
    case 5: /* call, jmp */
        return code[0] == 0xe8 || code[0] == 0xe9;
    case 6: /* jcc */
        return code[0] == 0x0f && (code[1] & 0xf0) == 0x80;
    default:
        return false;
    }
}

/*
 * The kernel refuses lock and the old segment prefixes. It takes some VEX and EVEX instructions
 * for the branches that share their opcode byte.
 */
static bool has_unsafe_prefix(const uint8_t *code, size_t size)
{
    static const uint8_t harmless[] = {0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    static const uint8_t unsafe[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0, 0xc4, 0xc5, 0x62};
    size_t i = 0;

    while (i + 1 < size && memchr(harmless, code[i], sizeof(harmless)))
        i++;
    return memchr(unsafe, code[i], sizeof(unsafe));
}

static bool in_group(const cs_insn *decoded, uint8_t group)
{
    return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static enum handling handling_of(const cs_insn *decoded)
{
    if (is_emulated(decoded->bytes, decoded->size))
        return HANDLING_EMULATED;
    if (has_unsafe_prefix(decoded->bytes, decoded->size) || in_group(decoded, X86_GRP_INT) ||
        in_group(decoded, X86_GRP_IRET) || in_group(decoded, X86_GRP_PRIVILEGE))
        return HANDLING_UNSAFE;
    switch (decoded->id) {
    case X86_INS_NOP: /* new kernels rewrite a long one into a call, which spoils the red zone */
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_RETF:
    case X86_INS_RETFQ:
        return HANDLING_UNSAFE;
    case X86_INS_RET: /* with an operand, it leaves the stack pointer above the caller's */
        return decoded->detail->x86.op_count ? HANDLING_UNSAFE : HANDLING_STEPPED;
    default:
        return HANDLING_STEPPED;
    }
}

static void describe_jump(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_x86_op *operand = &decoded->detail->x86.operands[0];

    if (operand->type == X86_OP_IMM) {
        instruction->flow = decoded->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
        instruction->target = (uint64_t)operand->imm;
    } else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP) {
        instruction->flow = FLOW_SLOT_JUMP;
        instruction->target = decoded->address + decoded->size + (uint64_t)operand->mem.disp;
    } else {
        instruction->flow = FLOW_INDIRECT_JUMP;
    }
}

/* For an instruction that changes only its first operand and the flags. */
static void describe_write(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_x86_op *to = &decoded->detail->x86.operands[0], *from = to + 1;

    if (to->type == X86_OP_MEM) {
        instruction->understood = to->mem.base == X86_REG_RSP || to->mem.base == X86_REG_RBP;
    } else if (to->reg == X86_REG_RSP) {
        bool adds = decoded->id == X86_INS_ADD, subtracts = decoded->id == X86_INS_SUB;
        instruction->understood = (adds || subtracts) && from->type == X86_OP_IMM;
        if (instruction->understood)
            instruction->stack_growth = adds ? -from->imm : from->imm;
    } else {
        instruction->written = register_bit(to->reg);
        instruction->understood =
            instruction->written || (to->reg >= X86_REG_XMM0 && to->reg <= X86_REG_XMM15);
        if (decoded->id == X86_INS_MOV && to->size == 8 && from->type == X86_OP_REG)
            instruction->copied = register_bit(from->reg);
    }
}

static void describe_effect(const cs_insn *decoded, struct instruction *instruction)
{
    switch (decoded->id) {
    case X86_INS_ENDBR64:
    case X86_INS_NOP:
    case X86_INS_CMP:
    case X86_INS_TEST:
        instruction->understood = true;
        break;
    case X86_INS_PUSH:
        instruction->understood = decoded->detail->x86.prefix[2] != X86_PREFIX_OPSIZE;
        instruction->stack_growth = 8;
        break;
    case X86_INS_POP:
    case X86_INS_LEAVE:
        instruction->stack_growth = -8;
        break;
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
    case X86_INS_LEA:
    case X86_INS_ADD:
    case X86_INS_SUB:
    case X86_INS_AND:
    case X86_INS_OR:
    case X86_INS_XOR:
    case X86_INS_SHL:
    case X86_INS_SHR:
    case X86_INS_SAR:
    case X86_INS_MOVD:
    case X86_INS_MOVQ:
    case X86_INS_MOVAPS:
    case X86_INS_MOVUPS:
    case X86_INS_MOVDQA:
    case X86_INS_MOVDQU:
    case X86_INS_PXOR:
    case X86_INS_XORPS:
        describe_write(decoded, instruction);
        break;
    default:
        break;
    }
}

static bool decode(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    const cs_insn *decoded = decoder->decoded;

    if (!cs_disasm_iter(decoder->capstone, &code, &size, &address, decoder->decoded))
        return false;
    *instruction = (struct instruction){
        .address = decoded->address, .size = decoded->size, .handling = handling_of(decoded)};
    if (in_group(decoded, X86_GRP_RET))
        instruction->flow = FLOW_RETURN;
    else if (in_group(decoded, X86_GRP_CALL))
        instruction->flow = FLOW_CALL;
    else if (in_group(decoded, X86_GRP_JUMP) || in_group(decoded, X86_GRP_BRANCH_RELATIVE))
        describe_jump(decoded, instruction);
    else
        describe_effect(decoded, instruction);
    return true;
}

/* An entry is `jmp *slot(%rip)`, perhaps after endbr64 and with a bnd prefix. */
static bool find_stub_slot(const struct elf_file *file, uint64_t address, uint64_t *slot)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa}, jump[] = {0xff, 0x25}, bnd = 0xf2;
    uint8_t code[16] = {0};
    int32_t distance;

    elf_file_read(file, address, code, sizeof(code));
    size_t at = memcmp(code, endbr64, sizeof(endbr64)) ? 0 : sizeof(endbr64);
    at += code[at] == bnd;
    if (memcmp(code + at, jump, sizeof(jump)))
        return false;
    at += sizeof(jump);
    memcpy(&distance, code + at, sizeof(distance));
    *slot = address + at + sizeof(distance) + (uint64_t)distance;
    return true;
}

/* Whether a 32-bit distance follows this byte: of a call, a jump, or an operand relative to rip. */
static bool precedes_distance(const uint8_t *code, size_t at)
{
    return code[at] == 0xe8 || code[at] == 0xe9 || (code[at] & 0xc7) == 0x05 ||
           (at && code[at - 1] == 0x0f && (code[at] & 0xf0) == 0x80);
}

static void scan_references(const uint8_t *code, size_t own, size_t size, uint64_t address,
                            struct sought *sought)
{
    const struct sought bounds = *sought;
    int32_t distance;

    for (size_t at = 0; at < own && at + 1 + sizeof(distance) <= size; at++) {
        memcpy(&distance, code + at + 1, sizeof(distance));
        uint64_t target = address + at + 1 + sizeof(distance) + (uint64_t)distance;
        if (may_be_sought(&bounds, target) && precedes_distance(code, at))
            sought->note(sought, address + at, target);
    }
}

const struct arch arch_x86_64 = {
    .result_takes_argument = true,
    .result_register = RDI,
    .argument_registers = {RDI, RSI, RDX, RCX, R8, R9},
    .argument_count = 6,
    .call_size = 8,
    .dwarf =
        {.sp = 7, .fp = 6, .base = 3, .link = DWARF_NO_REGISTER, .pc = 16, .return_address = 16},
    .open_decoder = open_decoder,
    .close_decoder = close_decoder,
    .decode = decode,
    .scan_references = scan_references,
    .find_stub_slot = find_stub_slot,
};
