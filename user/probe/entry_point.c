#include "probe/entry_point.h"

#define MAX_PROLOGUE_SIZE 256
#define MAX_FRAME_SIZE (1 << 24)

/* The machine just before an instruction runs. */
struct state {
    uint32_t stack_growth;
    uint32_t holders[PROBE_ARGS]; /* for each argument, the bits of the registers that have it */
    size_t argument_count;
    bool link_used;
};

/* False if no later instruction can be probed. */
static bool step_over(const struct arch *arch, const struct instruction *instruction,
                      struct state *state)
{
    if (!instruction->understood || instruction->written & arch->link_bit ||
        instruction->stack_growth < 0 || instruction->stack_growth > MAX_FRAME_SIZE)
        return false;
    state->stack_growth += (uint32_t)instruction->stack_growth;
    state->link_used |= instruction->uses_link;
    for (size_t i = 0; i < state->argument_count; i++) {
        if (state->holders[i] & instruction->copied)
            state->holders[i] |= instruction->written;
        else
            state->holders[i] &= ~instruction->written;
        if (!state->holders[i])
            return false;
    }
    return true;
}

static bool suits_route(const struct instruction *instruction, const struct state *state,
                        enum result_route route)
{
    /* The kernel swaps the return address where a call left it. */
    if (route == ROUTE_RETURN_PROBE)
        return !state->stack_growth && !state->link_used;
    /* Two probes on one instruction run in no promised order. */
    return route != ROUTE_EXITS || instruction->flow != FLOW_RETURN;
}

static bool runs_once(const struct instruction *instruction, const struct state *state,
                      const struct survey *survey)
{
    if (instruction->address >= survey->first_target)
        return false;
    /* Wherever a jump lands, it does not build the frame a second time. */
    if (survey->blind_jump_anywhere)
        return !state->stack_growth && instruction->stack_growth > 0;
    return !survey->blind_jump_in_frame || !state->stack_growth;
}

/* A stack is unwound from the probe, and some compilers describe a prologue only at its end. */
static bool unwinds_rightly(struct elf_file *file, const struct entry_point *point)
{
    struct unwind_rule rule;

    unwind_rule_at(file, point->address, &rule);
    return rule.kind != UNWIND_CALL || rule.cfa.from != UNWIND_SP ||
           rule.cfa.offset == (int32_t)point->frame_size;
}

static struct entry_point point_at(const struct arch *arch, const struct instruction *instruction,
                                   const struct state *state)
{
    struct entry_point point = {.address = instruction->address,
                                .frame_size = arch->call_size + state->stack_growth,
                                .emulated = instruction->handling == HANDLING_EMULATED};

    for (size_t i = 0; i < state->argument_count; i++)
        point.arg_registers[i] = (uint8_t)__builtin_ctz(state->holders[i]);
    return point;
}

bool entry_point_choose(const struct code_reader *reader, const struct elf_function *function,
                        const struct survey *survey, const struct plan_request *request,
                        enum result_route route, struct entry_point *point)
{
    const struct arch *arch = reader->arch;
    struct state state = {.argument_count = request->argument_count};
    struct instruction instruction;
    uint8_t code[MAX_PROLOGUE_SIZE];
    size_t size = elf_file_read(reader->file, function->address, code, sizeof(code));
    bool found = false;

    if (function->size)
        size = MIN(size, function->size);
    for (size_t i = 0; i < state.argument_count; i++)
        state.holders[i] = 1U << (request->arguments[i] == RESULT_PLACE
                                      ? arch->result_register
                                      : arch->argument_registers[request->arguments[i]]);
    for (size_t at = 0; at < size; at += instruction.size) {
        if (!arch->decode(reader->decoder, code + at, size - at, function->address + at,
                          &instruction))
            break;
        if (instruction.handling != HANDLING_UNSAFE && suits_route(&instruction, &state, route)) {
            struct entry_point here = point_at(arch, &instruction, &state);
            if (!found || (here.emulated && runs_once(&instruction, &state, survey) &&
                           unwinds_rightly(reader->file, &here)))
                *point = here;
            found = true;
        }
        if ((found && point->emulated) || !step_over(arch, &instruction, &state))
            break;
    }
    return found;
}
