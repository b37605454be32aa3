/*
 * The input is an ELF file, whose .eh_frame gives the rules and whose own bytes are the stack. Or
 * it is the expressions of one rule, and then a stack.
 */
#include "harness.h"
#include "stack/unwind.h"
#include "stack/unwind_expression.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STACK_START 0x1000
#define MAX_OPERATIONS 12
#define PLACES_TRIED 64

static bool find_in_file(void *file, uint64_t pc, bool is_return_address, struct code_place *place)
{
    uint64_t offset;

    place->frame = (uint32_t)pc;
    unwind_rule_at(file, pc - is_return_address, &place->rule);
    return !elf_file_code_offset(file, pc, &offset);
}

static bool find_only_rule(void *rule, uint64_t pc, bool is_return_address,
                           struct code_place *place)
{
    (void)is_return_address;
    *place = (struct code_place){*(struct unwind_rule *)rule, (uint32_t)pc};
    return pc % 8 != 7;
}

static void walk(const uint8_t *bytes, size_t size, uint64_t pc, place_finder find, void *context)
{
    struct probe_stack *stack = malloc(sizeof(*stack) + size);
    struct unwound_stack result;

    *stack = (struct probe_stack){.start = STACK_START, .size = (uint32_t)size, .sp = STACK_START};
    stack->fp = stack->base = STACK_START + size / 2;
    stack->pc = stack->probe_pc = stack->link = pc;
    stack->returns[0] = (struct probe_return){.caller_sp = STACK_START + 16, .address = pc};
    memcpy(stack + 1, bytes, size);
    unwind_stack(stack, pc & 1, find, context, &result);
    require(result.depth <= UNWIND_MAX_DEPTH && (result.cut || !result.ran_out));
    require(result.evidence.count <= SHAPE_SLOTS || !result.evidence.is_complete);
    free(stack);
}

static void unwind_file(const uint8_t *data, size_t size)
{
    int fd = fuzz_file("input", data, size);
    struct elf_file *file = elf_file_open(fd);
    uint64_t start, length;

    if (file && elf_file_section_range(file, ".text", &start, &length))
        for (uint64_t i = 0; i < PLACES_TRIED; i++)
            walk(data, MIN(size, 512), start + length / PLACES_TRIED * i + size % 16, find_in_file,
                 file);
    if (file)
        elf_file_close(file);
    close(fd);
}

static struct unwind_value take_value(const struct arch *arch, const uint8_t **data, size_t *size)
{
    unsigned head = (unsigned)fuzz_take(data, size, 1);
    size_t count = (head >> 1) % MAX_OPERATIONS;
    Dwarf_Op *operations = calloc(count + !count, sizeof(*operations));

    for (Dwarf_Op *operation = operations; operation < operations + count; operation++) {
        operation->atom = (uint8_t)fuzz_take(data, size, 1);
        operation->number = fuzz_take(data, size, head & 0x80 ? 8 : 1);
        operation->number2 = fuzz_take(data, size, 1);
    }
    struct unwind_value value = unwind_expression_reduce(arch, 0x1b, operations, count, head & 1);
    require(value.from < UNWIND_REGISTER_COUNT && value.source <= UNWIND_LOAD);
    free(operations);
    return value;
}

static bool run(const uint8_t *data, size_t size)
{
    if (fuzz_is_elf(data, size)) {
        unwind_file(data, size);
        return true;
    }
    unsigned head = (unsigned)fuzz_take(&data, &size, 1);
    const struct arch *arch = head & 1 ? &arch_arm64 : &arch_x86_64;
    struct unwind_rule rule = {.kind = head >> 1 & 3, .link_offset = (int16_t)(head & 0xf0)};

    rule.cfa = take_value(arch, &data, &size);
    rule.pc = take_value(arch, &data, &size);
    rule.fp = take_value(arch, &data, &size);
    rule.base = take_value(arch, &data, &size);
    walk(data, size, head >> 3, find_only_rule, &rule);
    return true;
}

const struct fuzz_target unwind_target = {"unwind", run};
