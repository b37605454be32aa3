#include "stack/unwind.h"

#include "arch/arch.h"

#include <string.h>

/* A value that is missing ends the walk only when a frame needs it. */
enum availability {
    KNOWN,
    LOST,
    OUTSIDE_COPY,
};

struct value {
    uint64_t number;
    enum availability availability;
};

struct walk {
    const struct probe_stack *stack;
    place_finder find;
    void *context;
    struct value registers[UNWIND_REGISTER_COUNT];
    uint64_t top; /* the end of the highest value read */
    bool ran_out;
};

static inline struct value load(struct walk *walk, uint64_t address)
{
    const struct probe_stack *stack = walk->stack;
    uint64_t offset = address - stack->start, number;

    if (offset >= stack->size || stack->size - offset < sizeof(number))
        return (struct value){.availability = OUTSIDE_COPY};
    memcpy(&number, (const uint8_t *)(stack + 1) + offset, sizeof(number));
    walk->top = MAX(walk->top, address + sizeof(number));
    return (struct value){number, KNOWN};
}

static inline struct value evaluate(struct walk *walk, const struct unwind_value *rule)
{
    struct value value = walk->registers[rule->from];

    if (rule->source == UNWIND_LOST)
        return (struct value){.availability = LOST};
    value.number += (uint64_t)rule->offset;
    if (rule->source == UNWIND_LOAD && value.availability == KNOWN) {
        value = load(walk, value.number);
        value.number += (uint64_t)rule->addend;
    }
    return value;
}

static inline bool require(struct walk *walk, struct value value)
{
    walk->ran_out = value.availability == OUTSIDE_COPY;
    return value.availability == KNOWN;
}

/* A signal can change stacks. A function that has not saved its link register may have no frame. */
static inline bool makes_progress(const struct unwind_rule *rule, uint64_t sp, uint64_t cfa)
{
    return cfa > sp || rule->kind == UNWIND_SIGNAL || (cfa == sp && rule->pc.from == UNWIND_LINK);
}

/* Turns the registers into the caller's. */
static inline bool leave_frame(struct walk *walk, const struct unwind_rule *rule, uint64_t *pc)
{
    struct value *registers = walk->registers;
    struct value cfa = evaluate(walk, &rule->cfa);
    uint64_t sp = registers[UNWIND_SP].number;

    if (!require(walk, cfa) || !makes_progress(rule, sp, cfa.number))
        return false;
    registers[UNWIND_CFA] = cfa;
    struct value next = evaluate(walk, &rule->pc);
    if (!require(walk, next))
        return false;
    struct value fp = evaluate(walk, &rule->fp), base = evaluate(walk, &rule->base);
    registers[UNWIND_FP] = fp;
    registers[UNWIND_BASE] = base;
    registers[UNWIND_LINK] = rule->link_offset ? load(walk, sp + (uint64_t)rule->link_offset)
                                               : (struct value){.availability = LOST};
    registers[UNWIND_SP] = cfa;
    *pc = next.number;
    return true;
}

static inline bool find_return_place(const struct walk *walk, uint64_t address,
                                     struct code_place *place)
{
    uint64_t pc = arch_strip_pointer(address);
    struct code_place exact;

    if (!pc || !walk->find(walk->context, pc, true, place))
        return false;
    /* No call precedes a signal trampoline: it is returned to at its first byte. */
    if (place->rule.kind == UNWIND_SIGNAL && walk->find(walk->context, pc, false, &exact))
        place->frame = exact.frame;
    return true;
}

/* Where a return probe has put its trampoline, the real address was noted at the call's entry. */
static inline bool find_caller(const struct walk *walk, uint64_t address, struct code_place *place)
{
    if (find_return_place(walk, address, place))
        return true;
    for (size_t i = 0; i < PROBE_OPEN_CALLS; i++) {
        const struct probe_return *open = &walk->stack->returns[i];
        if (open->caller_sp && open->caller_sp == walk->registers[UNWIND_SP].number)
            return find_return_place(walk, open->address, place);
    }
    return false;
}

/* True if it reaches the outermost frame. */
static bool walk_from(struct walk *walk, struct code_place *place, struct unwound_stack *result)
{
    for (uint64_t pc; result->depth < UNWIND_MAX_DEPTH;) {
        uint8_t kind = place->rule.kind;
        result->frames[result->depth++] = place->frame;
        if (kind == UNWIND_OUTERMOST)
            return true;
        if (kind == UNWIND_UNKNOWN || !leave_frame(walk, &place->rule, &pc))
            return false;
        if (kind == UNWIND_SIGNAL ? !walk->find(walk->context, pc, false, place)
                                  : !find_caller(walk, pc, place))
            return false;
    }
    return false;
}

static bool find_start(const struct walk *walk, bool from_caller, struct code_place *place,
                       struct unwound_stack *result)
{
    const struct probe_stack *stack = walk->stack;

    if (!from_caller)
        return walk->find(walk->context, arch_strip_pointer(stack->pc), false, place);
    if (!walk->find(walk->context, stack->probe_pc, false, place))
        return false;
    result->frames[result->depth++] = place->frame;
    return find_caller(walk, stack->pc, place);
}

void unwind_stack(const struct probe_stack *stack, bool from_caller, place_finder find,
                  void *context, struct unwound_stack *result)
{
    struct walk walk = {.stack = stack,
                        .find = find,
                        .context = context,
                        .registers = {[UNWIND_SP] = {stack->sp, KNOWN},
                                      [UNWIND_FP] = {stack->fp, KNOWN},
                                      [UNWIND_BASE] = {stack->base, KNOWN},
                                      [UNWIND_LINK] = {stack->link, from_caller ? LOST : KNOWN}}};
    struct code_place place;

    result->depth = 0;
    result->cut =
        !find_start(&walk, from_caller, &place, result) || !walk_from(&walk, &place, result);
    result->ran_out = walk.ran_out;
    result->top = result->cut ? 0 : MAX(walk.top, walk.registers[UNWIND_SP].number);
}
