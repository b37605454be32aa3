#include "record/decode.h"

#include <stdio.h>

#define HAL_SPACE_HOST 2
#define HAL_SPACE_HOST_UVA 6

static uint64_t bit_field(uint64_t word, unsigned first, unsigned width)
{
    return word >> first & ((UINT64_C(1) << width) - 1);
}

static struct memory_record hal_allocation(const struct probe_event *event)
{
    uint64_t flag = event->args[2];
    uint8_t space = (uint8_t)bit_field(flag, 10, 4);
    bool on_host = space == HAL_SPACE_HOST || space == HAL_SPACE_HOST_UVA;

    return (struct memory_record){
        .layer = LAYER_HAL,
        .device = on_host ? DEVICE_HOST : (int32_t)bit_field(flag, 0, 10),
        .address = event->status ? 0 : event->args[0],
        .size = event->args[1],
        .status = event->status,
        .page = bit_field(flag, 31, 1)   ? PAGE_GIANT
                : bit_field(flag, 17, 1) ? PAGE_HUGE
                                         : PAGE_NORMAL,
        .space = space,
        .owner_module = (uint8_t)bit_field(flag, 56, 8),
    };
}

static int add_stack(const struct decoder *decoder, struct live_process *process,
                     const struct probe_event *event, struct memory_record *memory)
{
    if (!decoder->settings->stacks || !device_set_has(&decoder->settings->devices, memory->device))
        return 0;
    memory->stack_lost = !(event->flags & EVENT_STACK);
    if (memory->stack_lost)
        return 0;
    const struct python_stack *python = python_frames_of(decoder->python_frames, process, event);
    return stack_table_unwind(decoder->stack_table, process, event, python, &memory->stack);
}

/* NULL if there is none, or it cannot be read. One that is too long ends in "...". */
static const char *read_text(const struct live_process *process, const struct probe_event *event,
                             char text[static PROBE_TEXT_SIZE])
{
    const char *source = (const char *)(event + 1);
    size_t size = PROBE_TEXT_SIZE;

    if (call_shape_of(&catalogue[event->row])->actions & PROBE_READ_MESSAGE)
        return python_text_of(process, event, text, PROBE_TEXT_SIZE) ? text : NULL;
    /* A probe cannot fault a page in, and nothing else may ever have read this constant. */
    if (!(event->flags & EVENT_TEXT))
        source = event->flags & EVENT_TEXT_UNREAD
                     ? live_process_constant_at(process, event->args[0], &size)
                     : NULL;
    if (!source)
        return NULL;
    if (snprintf(text, PROBE_TEXT_SIZE, "%.*s", (int)MIN(size, PROBE_TEXT_SIZE), source) >=
        PROBE_TEXT_SIZE - 1)
        memcpy(text + PROBE_TEXT_SIZE - sizeof("..."), "...", sizeof("..."));
    return text;
}

static struct mark_record read_mark(const struct live_process *process,
                                    const struct probe_event *event,
                                    char text[static PROBE_TEXT_SIZE])
{
    const char *message = read_text(process, event, text);

    return (struct mark_record){message, .unreadable = event->args[0] && !message};
}

/*
 * The first call into mstx sets the library up and then enters the same function again, before
 * the first has returned. Gives 1 for an entry that is a call of the job's own, and otherwise 0.
 */
static int is_mstx_call(struct live_process *process, const struct probe_event *event)
{
    struct thread_state *thread = map_ensure(&process->threads, event->tid);

    if (!thread)
        return -1;
    bool is_entry = !(event->flags & EVENT_RESULT);
    bool repeats = thread->mstx == MSTX_IN_FIRST_CALL && thread->first_mstx_row == event->row;
    thread->mstx = is_entry && thread->mstx == MSTX_NOT_CALLED ? MSTX_IN_FIRST_CALL : MSTX_SET_UP;
    thread->first_mstx_row = event->row;
    return is_entry && !repeats;
}

static int write_label(const struct decoder *decoder, struct live_process *process,
                       const struct probe_event *event, struct record *record)
{
    const struct python_stack *python = python_frames_of(decoder->python_frames, process, event);

    if (python_frames_intern(decoder->python_frames, python, &record->mark.stack) ||
        journal_write(decoder->journal, process, event->time, record))
        return -1;
    if (!(event->flags & EVENT_NO_END))
        return 0;
    struct record end = {RECORD_RANGE_END, .tid = event->tid, .mark.source = MARK_RECORD_FUNCTION};
    return journal_write(decoder->journal, process, event->time, &end);
}

int decode_event(const struct decoder *decoder, struct live_process *process,
                 const struct probe_event *event)
{
    const struct catalogue_row *row = &catalogue[event->row];
    struct record record = {.tid = event->tid};
    const __u64 *args = event->args;
    char text[PROBE_TEXT_SIZE];

    if (row->library == LIBRARY_MSTX) {
        int is_call = is_mstx_call(process, event);
        if (is_call <= 0)
            return is_call;
    }

    switch (row->kind) {
    case CALL_HAL_ALLOC:
        record.kind = event->status ? RECORD_ALLOC_FAILED : RECORD_ALLOC;
        record.memory = hal_allocation(event);
        break;
    case CALL_HAL_FREE:
        record.kind = event->flags & EVENT_RESULT ? RECORD_FREE_FAILED : RECORD_FREE;
        record.memory =
            (struct memory_record){LAYER_HAL, .address = args[0], .status = event->status};
        break;
    case CALL_TENSOR_NEW:
    case CALL_TENSOR_DELETE:
        if (!args[0]) /* an empty tensor has no memory */
            return 0;
        record.kind = row->kind == CALL_TENSOR_NEW ? RECORD_ALLOC : RECORD_FREE;
        record.memory = (struct memory_record){LAYER_TORCH_CPU, DEVICE_HOST, .address = args[0]};
        if (record.kind == RECORD_ALLOC)
            record.memory.size = args[1];
        break;
    case CALL_MARK:
    case CALL_PYTHON_MARK:
        record.kind = RECORD_MARK;
        record.mark = read_mark(process, event, text);
        break;
    case CALL_RANGE_START:
    case CALL_PYTHON_RANGE_START:
        record.kind = RECORD_RANGE_START;
        record.mark = read_mark(process, event, text);
        break;
    case CALL_LABEL_START:
        record.kind = RECORD_RANGE_START;
        record.mark = read_mark(process, event, text);
        record.mark.source = MARK_RECORD_FUNCTION;
        return write_label(decoder, process, event, &record);
    case CALL_RANGE_END:
    case CALL_PYTHON_RANGE_END:
    case CALL_LABEL_END:
        record.kind = RECORD_RANGE_END;
        record.mark = (struct mark_record){
            .source = row->kind == CALL_LABEL_END ? MARK_RECORD_FUNCTION : MARK_MSTX};
        break;
    case CALL_STEP:
        record.kind = RECORD_STEP_CALL;
        break;
    case CALL_CODE_FREED: /* handled in the kernel */
        return 0;
    case CALL_LAUNCH:
        record.kind = RECORD_LAUNCH;
        record.launch = (struct launch_record){args[0], args[1], (uint32_t)args[2]};
        break;
    case CALL_NAMED_LAUNCH:
        record.kind = RECORD_LAUNCH;
        record.launch = (struct launch_record){.stream = args[1]};
        if (read_text(process, event, text) && *text)
            record.launch.name = text;
        break;
    case CALL_INIT:
        record.kind = RECORD_RUNTIME_INIT;
        break;
    case CALL_FINALIZE:
        record.kind = RECORD_RUNTIME_FINALIZE;
        break;
    }
    if (call_shape_of(row)->actions & PROBE_STACK &&
        add_stack(decoder, process, event, &record.memory))
        return -1;
    return journal_write(decoder->journal, process, event->time, &record);
}
