#include "record/python_frames.h"

#include "base/error.h"
#include "base/hash.h"
#include "python/objects.h"

#define LARGEST_STATIC_OBJECT 32768

void python_frames_init(struct python_frames *frames, struct stack_table *stack_table,
                        bool writes_samples)
{
    *frames = (struct python_frames){stack_table, writes_samples, MAP_OF(uint32_t),
                                     MAP_OF(struct python_stack *)};
}

void python_frames_free(struct python_frames *frames)
{
    struct python_stack **stack;

    map_for_each (stack, &frames->waiting)
        free(*stack);
    map_clear(&frames->waiting);
    map_clear(&frames->ids);
}

struct object_bytes {
    const uint8_t *bytes;
    size_t size;
    uint8_t from_file[LARGEST_STATIC_OBJECT];
};

/* The objects of frozen modules are in the interpreter's file, on pages that may be untouched. */
static void read_object(const struct live_process *process, const struct probe_event *event,
                        struct object_bytes *object)
{
    uint64_t bias = process->python_settings.runtime - process->python->interpreter.runtime;

    object->bytes = event->flags & EVENT_OBJECT ? (const uint8_t *)(event + 1) : object->from_file;
    object->size = event->flags & EVENT_OBJECT
                       ? event->status
                       : elf_file_read(process->python->elf, event->args[0] - bias,
                                       object->from_file, sizeof(object->from_file));
}

bool python_text_of(const struct live_process *process, const struct probe_event *event, char *text,
                    size_t size)
{
    struct object_bytes object;

    if (!process->python || !event->args[0])
        return false;
    read_object(process, event, &object);
    return python_decode_string(process->python->interpreter.layout, object.bytes, object.size,
                                text, size);
}

/* Equal lines get one id, whichever process or code object they come from. */
static uint32_t intern_frame(struct python_frames *frames, struct python_frame_record frame)
{
    uint32_t *id = map_ensure(
        &frames->ids,
        hash_text(frame.function, hash_text(frame.file, pack_pair(frame.line, frame.first_line))));

    if (!id || *id)
        return id ? *id : 0;
    frame.id = stack_table_new_frame(frames->stack_table, FRAME_ORDINARY);
    if (!frame.id || journal_write(frames->stack_table->journal, NULL, 0,
                                   &(struct record){RECORD_PYTHON_FRAME, .python_frame = frame}))
        return 0;
    return *id = frame.id;
}

static uint32_t frame_at(struct python_frames *frames, const struct interpreter *interpreter,
                         struct python_code *code, uint32_t position)
{
    uint32_t *id = map_ensure(&code->frames, position);

    if (id && !*id)
        *id = intern_frame(
            frames, (struct python_frame_record){0, code->name, code->file,
                                                 python_code_line(code, interpreter, position),
                                                 code->first_line});
    return id ? *id : 0;
}

static int resolve(struct python_frames *frames, struct live_process *process,
                   const struct probe_event *event, struct python_stack *stack)
{
    const uint64_t *packed = (const uint64_t *)(event + 1);

    stack->depth = 0;
    stack->part = event->status == WALK_CUT ? PYTHON_CUT : PYTHON_WHOLE;
    for (size_t i = 0; i < event->args[0]; i++) {
        struct python_code *code = map_find(&process->code, FRAME_CODE(packed[i]));
        uint32_t position = FRAME_POSITION(packed[i]);

        if (!code) {
            stack->part = PYTHON_CUT;
            break;
        }
        if (position >= code->first_traceable) {
            if (!code->frames.count &&
                namer_request_source(&frames->stack_table->namer, process, event->time, code->file))
                return -1;
            stack->called_from_c[stack->depth] = false;
            stack->frames[stack->depth] =
                frame_at(frames, &process->python->interpreter, code, position);
            if (!stack->frames[stack->depth++])
                return -1;
        }
        if (stack->depth && packed[i] & FRAME_CALLED_FROM_C)
            stack->called_from_c[stack->depth - 1] = true;
    }
    if (!stack->depth)
        stack->part = stack->part == PYTHON_CUT ? PYTHON_LOST : PYTHON_ABSENT;
    return 0;
}

int python_frames_intern(struct python_frames *frames, const struct python_stack *stack,
                         uint32_t *id)
{
    struct stack_record record = {
        .depth = stack->depth, .frames = stack->frames, .python = stack->part};
    int status = stack->depth ? stack_table_intern(frames->stack_table, &record) : 0;

    *id = record.id;
    return status;
}

static int write_sample(struct python_frames *frames, struct live_process *process, uint32_t tid,
                        uint64_t time, uint32_t stack)
{
    struct thread_state *thread = map_ensure(&process->threads, tid);

    if (!thread)
        return -1;
    if (thread->sampled_stack == stack)
        return 0;
    thread->sampled_stack = stack;
    return journal_write(
        frames->stack_table->journal, process, time,
        &(struct record){RECORD_PYTHON_SAMPLE, .tid = tid, .sampled_stack = stack});
}

static struct python_stack *stack_of_thread(struct python_frames *frames, uint32_t tid)
{
    struct python_stack **stack = map_ensure(&frames->waiting, tid);

    if (stack && !*stack && !(*stack = calloc(1, sizeof(**stack))))
        fail_no_memory();
    return stack ? *stack : NULL;
}

static int define_code(struct live_process *process, const struct probe_event *event)
{
    struct object_bytes object;

    read_object(process, event, &object);
    return code_table_define(&process->code, &process->python->interpreter, event, object.bytes,
                             object.size);
}

int python_frames_handle(struct python_frames *frames, struct live_process *process,
                         const struct probe_event *event)
{
    struct python_stack sample;
    uint32_t id;

    if (!process->python) /* it was sent just as the process began another program */
        return 0;
    if (event->row == ROW_PYTHON_CODE)
        return define_code(process, event);
    struct python_stack *stack =
        event->row == ROW_PYTHON_SAMPLE ? &sample : stack_of_thread(frames, event->tid);
    if (!stack || resolve(frames, process, event, stack))
        return -1;
    if (!frames->writes_samples || stack->part == PYTHON_LOST)
        return 0;
    return python_frames_intern(frames, stack, &id)
               ? -1
               : write_sample(frames, process, event->tid, event->time, id);
}

int python_frames_end_thread(struct python_frames *frames, struct live_process *process, pid_t tid,
                             uint64_t time)
{
    struct python_stack **stack = map_find(&frames->waiting, (uint64_t)tid);

    if (stack)
        free(*stack);
    map_remove(&frames->waiting, (uint64_t)tid);
    return frames->writes_samples ? write_sample(frames, process, (uint32_t)tid, time, 0) : 0;
}

const struct python_stack *python_frames_of(const struct python_frames *frames,
                                            const struct live_process *process,
                                            const struct probe_event *event)
{
    static const struct python_stack unknown = {PYTHON_UNKNOWN}, lost = {PYTHON_LOST};

    if (!process->python)
        return &unknown;
    struct python_stack **stack = map_find(&frames->waiting, event->tid);
    return stack && event->flags & EVENT_PYTHON_STACK ? *stack : &lost;
}
