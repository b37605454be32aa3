/* Gives the records of a part the ids and times of the merged capture. */
#include "capture/merge_part.h"
#include "capture/references.h"

static void translate(const id_table *table, uint32_t *id)
{
    if (id && *id)
        *id = table->items[*id - 1];
}

static int define(id_table *table, uint32_t *defined, uint32_t *id)
{
    *id = ++*defined;
    return array_push(table, *id);
}

static int renumber_stack(struct merge *merge, struct merge_part *part, struct stack_record *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        merge->frames[i] = part->frames.items[stack->frames[i] - 1];
    stack->frames = merge->frames;
    return define(&part->stacks, &merge->defined.stacks, &stack->id);
}

static int renumber_definition(struct merge *merge, struct merge_part *part, struct record *record)
{
    struct defined_ids *defined = &merge->defined;

    switch (record->kind) {
    case RECORD_MODULE:
        return define(&part->modules, &defined->modules, &record->module.id);
    case RECORD_FRAME:
        translate(&part->modules, &record->frame.module);
        return define(&part->frames, &defined->frames, &record->frame.id);
    case RECORD_PYTHON_FRAME:
        return define(&part->frames, &defined->frames, &record->python_frame.id);
    case RECORD_STACK:
        return renumber_stack(merge, part, &record->stack);
    case RECORD_NAME:
        return define(&part->names, &defined->names, &record->name.id);
    default:
        return 0;
    }
}

static void renumber_references(const struct merge_part *part, struct record *record)
{
    struct references references = record_references(record);

    translate(&part->modules, references.module);
    translate(&part->frames, references.frame);
    translate(&part->stacks, references.stack);
    for (size_t i = 0; i < MAX_NAME_REFERENCES; i++)
        translate(&part->names, references.names[i]);
    if (references.time)
        *references.time += part->offset;
}

int merge_renumber(struct merge *merge, struct merge_part *part, struct record *record)
{
    record->time += part->offset;
    if (record->kind == RECORD_PROCESS)
        return define(&part->processes, &merge->defined.processes, &record->process);
    translate(&part->processes, &record->process);
    renumber_references(part, record);
    return renumber_definition(merge, part, record);
}
