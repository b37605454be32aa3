/* Where each kind of record keeps its ids and its times. */
#include "capture/merge_part.h"

static void translate(const id_table *table, uint32_t *id)
{
    if (*id)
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

/* It has no default, so that the compiler asks about each new kind. */
static void renumber_references(const struct merge_part *part, struct record *record)
{
    switch (record->kind) {
    case RECORD_MAPPING:
        translate(&part->modules, &record->mapping.module);
        break;
    case RECORD_SYMBOL:
        translate(&part->frames, &record->symbol.frame);
        break;
    case RECORD_CALL_SITE:
        translate(&part->frames, &record->call_site.frame);
        break;
    case RECORD_ALLOC:
    case RECORD_ALLOC_FAILED:
    case RECORD_FREE:
    case RECORD_FREE_FAILED:
    case RECORD_REUSABLE:
        translate(&part->stacks, &record->memory.stack);
        translate(&part->names, &record->memory.api);
        translate(&part->names, &record->memory.owner);
        break;
    case RECORD_MARK:
    case RECORD_RANGE_START:
        translate(&part->stacks, &record->mark.stack);
        break;
    case RECORD_LOSS:
        record->loss.since += part->offset;
        break;
    case RECORD_GAP:
        translate(&part->modules, &record->gap.module);
        record->gap.since += part->offset;
        break;
    case RECORD_PYTHON_SAMPLE:
        translate(&part->stacks, &record->sampled_stack);
        break;
    case RECORD_VIRTUAL:
        translate(&part->stacks, &record->virtual_memory.stack);
        break;
    case RECORD_OOM:
        translate(&part->stacks, &record->oom.stack);
        translate(&part->names, &record->oom.api);
        record->oom.failed_at += part->offset;
        break;
    case RECORD_OPERATOR_START:
    case RECORD_OPERATOR_END:
        translate(&part->names, &record->op.name);
        break;
    case RECORD_API_CALL:
        translate(&part->names, &record->api.name);
        translate(&part->stacks, &record->api.stack);
        record->api.start += part->offset;
        break;
    case RECORD_ACCESS:
        translate(&part->names, &record->access.by);
        translate(&part->names, &record->access.dtype);
        translate(&part->names, &record->access.format);
        translate(&part->names, &record->access.shape);
        break;
    case RECORD_START:
    case RECORD_END:
    case RECORD_PROCESS:
    case RECORD_PROCESS_END:
    case RECORD_MODULE:
    case RECORD_FRAME:
    case RECORD_PYTHON_FRAME:
    case RECORD_STACK:
    case RECORD_NAME:
    case RECORD_FACT:
    case RECORD_SOURCE:
    case RECORD_NOTICE:
    case RECORD_RANGE_END:
    case RECORD_LAUNCH:
    case RECORD_RUNTIME_INIT:
    case RECORD_RUNTIME_FINALIZE:
    case RECORD_STEP_CALL:
    case RECORD_DEVICE_MEMORY:
    case RECORD_SYSTEM_SAMPLE:
    case RECORD_PROCESS_SAMPLE:
    case RECORD_OOM_KILL:
    case RECORD_REGION:
    case RECORD_MARKER:
    case RECORD_SCAN:
    case RECORD_UNREACHABLE:
        break;
    }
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
