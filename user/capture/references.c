#include "capture/references.h"

/* It has no default, so that the compiler asks about each new kind. */
struct references record_references(struct record *record)
{
    switch (record->kind) {
    case RECORD_MAPPING:
        return (struct references){.module = &record->mapping.module};
    case RECORD_SYMBOL:
        return (struct references){.frame = &record->symbol.frame};
    case RECORD_CALL_SITE:
        return (struct references){.frame = &record->call_site.frame};
    case RECORD_ALLOC:
    case RECORD_ALLOC_FAILED:
    case RECORD_FREE:
    case RECORD_FREE_FAILED:
    case RECORD_REUSABLE:
        return (struct references){.stack = &record->memory.stack,
                                   .names = {&record->memory.api, &record->memory.owner}};
    case RECORD_MARK:
    case RECORD_RANGE_START:
        return (struct references){.stack = &record->mark.stack};
    case RECORD_LOSS:
        return (struct references){.time = &record->loss.since};
    case RECORD_GAP:
        return (struct references){.module = &record->gap.module, .time = &record->gap.since};
    case RECORD_PYTHON_SAMPLE:
        return (struct references){.stack = &record->sampled_stack};
    case RECORD_VIRTUAL:
        return (struct references){.stack = &record->virtual_memory.stack};
    case RECORD_OOM:
        return (struct references){.stack = &record->oom.stack,
                                   .names = {&record->oom.api},
                                   .time = &record->oom.failed_at};
    case RECORD_OPERATOR_START:
    case RECORD_OPERATOR_END:
        return (struct references){.names = {&record->op.name}};
    case RECORD_API_CALL:
        return (struct references){
            .stack = &record->api.stack, .names = {&record->api.name}, .time = &record->api.start};
    case RECORD_ACCESS:
        return (struct references){.names = {&record->access.by, &record->access.dtype,
                                             &record->access.format, &record->access.shape}};
    case RECORD_CARRIED:
        return (struct references){.stack = &record->carried.stack,
                                   .names = {&record->carried.api, &record->carried.owner}};
    case RECORD_SEGMENT:
    case RECORD_CUT:
    case RECORD_MODULE_SERIAL:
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
    return (struct references){0};
}
