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
    /* Where it came from, until that is in the evidence: a slot plus 1, or a negated register. */
    int32_t source;
};

/* The source of a value that a shape cannot describe. */
#define ODD_SLOT INT32_MAX

struct walk {
    const struct probe_stack *stack;
    place_finder find;
    void *context;
    struct unwind_evidence *evidence;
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
    offset = address - stack->sp;
    return (struct value){number, KNOWN,
                          offset % 8 || offset / 8 > UINT16_MAX ? ODD_SLOT
                                                                : (int32_t)(offset / 8) + 1};
}

/* Most saved registers are never used, and hold anything. */
static inline void rely_on(struct walk *walk, struct value *value)
{
    struct unwind_evidence *evidence = walk->evidence;

    if (value->source < 0)
        evidence->registers |= -value->source;
    else if (value->source == ODD_SLOT || (value->source && evidence->count == SHAPE_SLOTS))
        evidence->is_complete = false;
    else if (value->source)
        evidence->slots[evidence->count++] = (uint16_t)(value->source - 1);
    value->source = 0;
}

static inline struct value evaluate(struct walk *walk, const struct unwind_value *rule)
{
    struct value value = walk->registers[rule->from];

    if (rule->source == UNWIND_LOST)
        return (struct value){.availability = LOST};
    value.number += (uint64_t)rule->offset;
    if (rule->source == UNWIND_LOAD && value.availability == KNOWN) {
        rely_on(walk, &walk->registers[rule->from]);
        value = load(walk, value.number);
        value.number += (uint64_t)rule->addend;
    }
    return value;
}

static inline bool require(struct walk *walk, struct value *value)
{
    rely_on(walk, value);
    walk->ran_out = value->availability == OUTSIDE_COPY;
    return value->availability == KNOWN;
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

    if (!require(walk, &cfa) || !makes_progress(rule, sp, cfa.number))
        return false;
    registers[UNWIND_CFA] = cfa;
    struct value next = evaluate(walk, &rule->pc);
    if (!require(walk, &next))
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
    walk->evidence->is_complete = false;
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
    struct walk walk = {
        .stack = stack,
        .find = find,
        .context = context,
        .evidence = &result->evidence,
        .registers = {[UNWIND_SP] = {stack->sp, KNOWN},
                      [UNWIND_FP] = {stack->fp, KNOWN, -SHAPE_FP},
                      [UNWIND_BASE] = {stack->base, KNOWN, -SHAPE_BASE},
                      [UNWIND_LINK] = {stack->link, from_caller ? LOST : KNOWN, -SHAPE_LINK}}};
    struct code_place place;

    result->depth = result->evidence.count = result->evidence.registers = 0;
    result->evidence.is_complete = true;
    result->cut =
        !find_start(&walk, from_caller, &place, result) || !walk_from(&walk, &place, result);
    result->evidence.is_complete &= !result->cut;
    result->ran_out = walk.ran_out;
    result->top = result->cut ? 0 : MAX(walk.top, walk.registers[UNWIND_SP].number);
}
