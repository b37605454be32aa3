#include "stack/unwind_rule.h"

#include "stack/unwind_expression.h"

#include <stdlib.h>

/* One row of .eh_frame. */
struct row {
    const struct arch *arch;
    uint64_t address;
    Dwarf_Frame *frame;
};

static struct unwind_value frame_address(const struct row *row)
{
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_frame_cfa(row->frame, &operations, &count))
        return (struct unwind_value){0};
    return unwind_expression_reduce(row->arch, row->address, operations, count, false);
}

/* A register with no rule is unchanged: libdw's defaults call some callee-saved ones undefined. */
static struct unwind_value callers_register(const struct row *row, unsigned number,
                                            enum unwind_register tracked)
{
    Dwarf_Op storage[3], *operations;
    size_t count;

    if (dwarf_frame_register(row->frame, (int)number, storage, &operations, &count))
        return (struct unwind_value){0};
    if (count)
        return unwind_expression_reduce(row->arch, row->address, operations, count, true);
    return (struct unwind_value){.source = UNWIND_SUM, .from = tracked};
}

static bool is_undefined(const struct row *row, unsigned number)
{
    Dwarf_Op storage[3], *operations;
    size_t count;

    return !dwarf_frame_register(row->frame, (int)number, storage, &operations, &count) && !count &&
           operations;
}

static void compile_row(const struct row *row, struct unwind_rule *rule)
{
    const struct arch *arch = row->arch;
    unsigned return_address = arch->dwarf.return_address;
    bool is_signal;

    if (dwarf_frame_info(row->frame, NULL, NULL, &is_signal) != (int)return_address)
        return;
    if (is_undefined(row, return_address)) {
        rule->kind = UNWIND_OUTERMOST;
        return;
    }
    struct unwind_value cfa = frame_address(row);
    struct unwind_value pc = callers_register(row, return_address, UNWIND_LINK);
    if (cfa.source == UNWIND_LOST || cfa.from == UNWIND_CFA || pc.source == UNWIND_LOST ||
        (pc.from == UNWIND_LINK && !arch->link_bit))
        return;
    rule->kind = is_signal ? UNWIND_SIGNAL : UNWIND_CALL;
    rule->cfa = cfa;
    rule->pc = pc;
    rule->fp = callers_register(row, arch->dwarf.fp, UNWIND_FP);
    rule->base = callers_register(row, arch->dwarf.base, UNWIND_BASE);
}

void unwind_rule_at(struct elf_file *file, uint64_t address, struct unwind_rule *rule)
{
    struct row row = {.arch = arch_of(file), .address = address};

    *rule = (struct unwind_rule){0};
    if (row.arch->find_signal_rule && row.arch->find_signal_rule(file, address, rule))
        return;
    Dwarf_CFI *cfi = elf_file_cfi(file);
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &row.frame))
        return;
    compile_row(&row, rule);
    free(row.frame);
}
