#include "probe/survey.h"

#include "base/error.h"
#include "probe/code_range.h"

#include <stdlib.h>

#define MAX_PARTS 64
#define MAX_PART_SIZE (1 << 20)
#define MAX_LOOKUPS 64

/* The function, a cold part of it, or a function that it reaches by tail jumps. */
struct part {
    struct code_range range;
    bool own; /* it can jump into the middle of the function */
};

struct surveyor {
    const struct code_reader *reader;
    struct survey *survey;
    struct part parts[MAX_PARTS];
    size_t part_count;
    size_t lookups_left; /* of slots and of missing bounds, each of which reads a whole table */
};

/* What is known at one instruction, on a pass through a part from its first byte to its last. */
struct sweep {
    const struct part *part;
    bool frame_released; /* an epilogue has begun, which .eh_frame does not always say */
    bool branched;
};

static void note_gap(struct survey *survey, const char *reason)
{
    if (!survey->exit_gap)
        survey->exit_gap = reason;
}

static void note_unread_code(struct survey *survey, const struct part *from, const char *reason)
{
    note_gap(survey, reason);
    survey->blind_jump_anywhere |= from->own;
}

static bool has_frame(const struct code_reader *reader, uint64_t address)
{
    struct unwind_rule rule;

    unwind_rule_at(reader->file, address, &rule);
    return rule.kind == UNWIND_CALL &&
           (rule.cfa.from != UNWIND_SP || rule.cfa.offset != (int32_t)reader->arch->call_size);
}

static bool is_known(const struct surveyor *surveyor, uint64_t address)
{
    for (size_t i = 0; i < surveyor->part_count; i++)
        if (code_range_holds(&surveyor->parts[i].range, address))
            return true;
    return false;
}

static void add_part(struct surveyor *surveyor, const struct part *from, struct code_range range)
{
    if (surveyor->part_count == MAX_PARTS) {
        note_unread_code(surveyor->survey, from, "it jumps to too many other functions");
        return;
    }
    surveyor->parts[surveyor->part_count++] =
        (struct part){range, from->own && has_frame(surveyor->reader, range.start)};
}

static void follow_address(struct surveyor *surveyor, const struct part *from, uint64_t address)
{
    struct code_range range;

    if (is_known(surveyor, address))
        return;
    if (surveyor->lookups_left && code_range_at(surveyor->reader->file, address, &range)) {
        add_part(surveyor, from, range);
        return;
    }
    surveyor->lookups_left -= surveyor->lookups_left > 0;
    note_unread_code(surveyor->survey, from, "it jumps to code of unknown extent");
}

static void follow_slot(struct surveyor *surveyor, const struct part *from, uint64_t slot)
{
    uint64_t address;

    if (!surveyor->lookups_left) {
        note_gap(surveyor->survey, "it jumps to too many other functions");
        return;
    }
    surveyor->lookups_left--;
    if (elf_file_slot_function(surveyor->reader->file, slot, &address))
        follow_address(surveyor, from, address);
    else
        note_gap(surveyor->survey, "it makes a tail call out of its file");
}

static void follow_jump(struct surveyor *surveyor, const struct part *from, uint64_t target)
{
    const struct code_reader *reader = surveyor->reader;
    struct survey *survey = surveyor->survey;
    uint64_t slot;

    if (code_range_holds(&surveyor->parts[0].range, target))
        survey->first_target = MIN(survey->first_target, target);
    else if (is_known(surveyor, target))
        return;
    else if (reader->arch->find_stub_slot(reader->file, target, &slot))
        follow_slot(surveyor, from, slot);
    else
        follow_address(surveyor, from, target);
}

/* A table's targets are not read, and one can be the only way into the cold part. */
static void follow_table(struct surveyor *surveyor, const struct part *from)
{
    struct code_range cold;

    surveyor->survey->blind_jump_in_frame |= from->own;
    if (code_range_after(surveyor->reader->file, &from->range, &cold) &&
        !is_known(surveyor, cold.start) && has_frame(surveyor->reader, cold.start))
        add_part(surveyor, from, cold);
}

static void follow_indirect(struct surveyor *surveyor, const struct sweep *sweep,
                            const struct instruction *jump)
{
    const struct part *part = sweep->part;
    bool framed = has_frame(surveyor->reader, jump->address);

    if (framed)
        follow_table(surveyor, part);
    if (framed && !sweep->frame_released)
        return;
    note_gap(surveyor->survey, "it makes a tail call through a pointer");
    /* A function with no frame can have a table too, unless it is one straight run. */
    bool straight = !sweep->branched && !code_range_holds(&part->range, jump->address + jump->size);
    if (!sweep->frame_released && !straight)
        surveyor->survey->blind_jump_anywhere |= part->own;
}

static void note_exit(struct survey *survey, const struct instruction *instruction)
{
    for (size_t i = 0; i < survey->exit_count; i++)
        if (survey->exits[i] == instruction->address)
            return;
    if (instruction->handling == HANDLING_UNSAFE)
        note_gap(survey, "it returns by an instruction that cannot be probed");
    else if (survey->exit_count == PLAN_MAX_EXITS)
        note_gap(survey, "it has too many exits");
    else
        survey->exits[survey->exit_count++] = instruction->address;
}

static void visit(struct surveyor *surveyor, struct sweep *sweep,
                  const struct instruction *instruction)
{
    switch (instruction->flow) {
    case FLOW_NEXT:
        if (instruction->stack_growth)
            sweep->frame_released = instruction->stack_growth < 0;
        return;
    case FLOW_CALL:
        break;
    case FLOW_BRANCH:
    case FLOW_JUMP:
        follow_jump(surveyor, sweep->part, instruction->target);
        break;
    case FLOW_SLOT_JUMP:
        follow_slot(surveyor, sweep->part, instruction->target);
        break;
    case FLOW_INDIRECT_JUMP:
        follow_indirect(surveyor, sweep, instruction);
        break;
    case FLOW_RETURN:
        note_exit(surveyor->survey, instruction);
        break;
    }
    sweep->branched = true;
    sweep->frame_released &= instruction->flow == FLOW_BRANCH;
}

/* Straight through, since no visible jump leads to a switch's cases or to a catch block. */
static bool sweep_part(struct surveyor *surveyor, const struct part *part, uint8_t *code)
{
    const struct code_reader *reader = surveyor->reader;
    uint64_t start = part->range.start, size = part->range.size;
    struct sweep sweep = {.part = part};
    struct instruction instruction;

    if (!size || size > MAX_PART_SIZE || elf_file_read(reader->file, start, code, size) != size)
        return false;
    for (uint64_t at = 0; at < size; at += instruction.size) {
        if (!reader->arch->decode(reader->decoder, code + at, size - at, start + at, &instruction))
            return false;
        visit(surveyor, &sweep, &instruction);
    }
    return true;
}

static struct code_range range_of(struct elf_file *file, const struct elf_function *function)
{
    struct code_range range;

    if (!code_range_at(file, function->address, &range))
        return (struct code_range){.start = function->address};
    uint64_t described = range.size - (function->address - range.start);
    range.start = function->address;
    range.size = MAX(described, function->size);
    return range;
}

int survey_function(const struct code_reader *reader, const struct elf_function *function,
                    struct survey *survey)
{
    struct code_range range = range_of(reader->file, function);
    struct surveyor surveyor = {.reader = reader,
                                .survey = survey,
                                .parts = {{range, true}},
                                .part_count = 1,
                                .lookups_left = MAX_LOOKUPS};
    uint8_t *code = malloc(MAX_PART_SIZE);

    if (!code)
        return fail_no_memory();
    *survey = (struct survey){.first_target = range.start + range.size};
    for (size_t i = 0; i < surveyor.part_count; i++) {
        size_t sure_exits = survey->exit_count;
        if (sweep_part(&surveyor, &surveyor.parts[i], code))
            continue;
        /* Its "exits" could be data, or the middle of an instruction. */
        survey->exit_count = sure_exits;
        note_unread_code(survey, &surveyor.parts[i], "some of its code cannot be decoded");
    }
    if (!survey->exit_count)
        note_gap(survey, "it never returns");
    free(code);
    return 0;
}
