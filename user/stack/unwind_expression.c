#include "stack/unwind_expression.h"

#include <dwarf.h>

#define MAX_TERMS 8

/* `number` alone, or added to a register, or added to *(register + load_offset). */
struct term {
    enum {
        TERM_CONSTANT,
        TERM_REGISTER,
        TERM_LOADED
    } kind;
    enum unwind_register from;
    uint64_t load_offset, number;
};

struct machine {
    const struct arch *arch;
    uint64_t address;
    struct term terms[MAX_TERMS];
    size_t count;
};

static bool push(struct machine *machine, struct term term)
{
    if (machine->count == MAX_TERMS)
        return false;
    machine->terms[machine->count++] = term;
    return true;
}

static bool push_constant(struct machine *machine, uint64_t number)
{
    return push(machine, (struct term){.kind = TERM_CONSTANT, .number = number});
}

static bool push_tracked(struct machine *machine, enum unwind_register from, uint64_t offset)
{
    return push(machine, (struct term){.kind = TERM_REGISTER, .from = from, .number = offset});
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    const struct arch *arch = machine->arch;

    if (number == arch->dwarf.sp)
        return push_tracked(machine, UNWIND_SP, offset);
    if (number == arch->dwarf.fp)
        return push_tracked(machine, UNWIND_FP, offset);
    if (number == arch->dwarf.base)
        return push_tracked(machine, UNWIND_BASE, offset);
    if (number == arch->dwarf.link)
        return push_tracked(machine, UNWIND_LINK, offset);
    /* A PLT's rule tests the low bits of the program counter, which loading does not change. */
    return number == arch->dwarf.pc && push_constant(machine, machine->address + offset);
}

static bool load(struct machine *machine)
{
    if (!machine->count)
        return false;
    struct term *top = &machine->terms[machine->count - 1];
    if (top->kind != TERM_REGISTER)
        return false;
    *top = (struct term){.kind = TERM_LOADED, .from = top->from, .load_offset = top->number};
    return true;
}

static bool combine(struct machine *machine, uint8_t operation)
{
    if (machine->count < 2)
        return false;
    struct term right = machine->terms[--machine->count];
    struct term *left = &machine->terms[machine->count - 1];
    if (operation == DW_OP_plus && left->kind == TERM_CONSTANT) {
        right.number += left->number;
        *left = right;
        return true;
    }
    if (right.kind != TERM_CONSTANT)
        return false;
    switch (operation) {
    case DW_OP_plus:
        left->number += right.number;
        return true;
    case DW_OP_minus:
        left->number -= right.number;
        return true;
    case DW_OP_and:
        left->number &= right.number;
        break;
    case DW_OP_shl:
        left->number = right.number < 64 ? left->number << right.number : 0;
        break;
    case DW_OP_ge:
        left->number = (int64_t)left->number >= (int64_t)right.number;
        break;
    default:
        return false;
    }
    return left->kind == TERM_CONSTANT;
}

static bool execute(struct machine *machine, const Dwarf_Op *operation)
{
    uint8_t atom = operation->atom;

    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push_constant(machine, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push_constant(machine, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(machine, atom - DW_OP_breg0, operation->number);
    switch (atom) {
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_regx:
        return push_register(machine, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push_tracked(machine, UNWIND_CFA, 0);
    case DW_OP_plus_uconst:
        return push_constant(machine, operation->number) && combine(machine, DW_OP_plus);
    case DW_OP_deref:
        return load(machine);
    case DW_OP_stack_value:
        return true;
    default:
        return combine(machine, atom);
    }
}

static struct unwind_value compact(const struct term *term)
{
    bool loaded = term->kind == TERM_LOADED;
    int64_t offset = (int64_t)(loaded ? term->load_offset : term->number);
    int64_t addend = loaded ? (int64_t)term->number : 0;

    if (term->kind == TERM_CONSTANT || offset != (int32_t)offset || addend != (int16_t)addend)
        return (struct unwind_value){0};
    return (struct unwind_value){.source = loaded ? UNWIND_LOAD : UNWIND_SUM,
                                 .from = term->from,
                                 .offset = (int32_t)offset,
                                 .addend = (int16_t)addend};
}

struct unwind_value unwind_expression_reduce(const struct arch *arch, uint64_t address,
                                             const Dwarf_Op *operations, size_t count,
                                             bool is_location)
{
    struct machine machine = {.arch = arch, .address = address};
    const struct unwind_value lost = {0};

    for (size_t i = 0; i < count; i++)
        if (!execute(&machine, &operations[i]))
            return lost;
    if (!machine.count)
        return lost;
    uint8_t last = operations[count - 1].atom;
    if (is_location && last != DW_OP_stack_value && last != DW_OP_regx && !load(&machine))
        return lost;
    return compact(&machine.terms[machine.count - 1]);
}
