#include "record/operators.h"

#include "base/error.h"
#include "calls/launches.h"
#include "record/kernel_names.h"

#define MAX_DEPTH 8

enum {
    ARG_WORKSPACE = 1,
    ARG_WORKSPACE_SIZE,
    ARG_STREAM
};

struct open_operator {
    struct operator_call call;
    uint64_t frame; /* its caller's stack pointer */
};

struct operator_thread {
    struct open_operator open[MAX_DEPTH];
    size_t depth;
    uint32_t announced; /* aclnn names an operator in one call, and runs it in the next */
    /* An aclnn operator whose end cannot be seen, until the thread's next operator. */
    uint32_t lingering;
    uint64_t lingering_stream;
};

void operators_init(struct operators *operators)
{
    *operators = (struct operators){MAP_OF(struct operator_thread), MAP_OF(char *)};
}

void operators_free(struct operators *operators)
{
    char **text;

    map_for_each (text, &operators->texts)
        free(*text);
    map_clear(&operators->texts);
    map_clear(&operators->threads);
    atb_free(&operators->atb);
}

static int read_name(struct operators *operators, const struct call *call, uint32_t *id)
{
    char buffer[PROBE_TEXT_SIZE];
    const char *name = call_text(call, buffer);
    /* Where ATB keeps a name is not part of its interface. */
    bool is_name = call->row->kind == CALL_ATB_OPERATOR ? is_identifier(name) : name && *name;

    *id = 0;
    if (!is_name)
        return 0;
    char **text =
        journal_name(call->decoder->journal, name, id) ? NULL : map_ensure(&operators->texts, *id);
    if (!text)
        return -1;
    return *text || (*text = strdup(name)) ? 0 : fail_no_memory();
}

static int end_down_to(struct operators *operators, const struct call *call,
                       struct operator_thread *thread, size_t depth)
{
    while (thread->depth > depth) {
        const struct operator_call *ended = &thread->open[--thread->depth].call;

        if ((ended->op.source == OPERATOR_ATB && atb_end(&operators->atb, call, ended)) ||
            call_write(call, &(struct record){RECORD_OPERATOR_END, .op = ended->op}))
            return -1;
    }
    return 0;
}

/* The operators whose callers are further up the stack. The rest have returned, or thrown. */
static size_t count_around(const struct operator_thread *thread, uint64_t frame)
{
    size_t count = 0;

    while (count < thread->depth && thread->open[count].frame > frame)
        count++;
    return count;
}

static int start(struct operators *operators, const struct call *call,
                 struct operator_thread *thread, struct operator_record op)
{
    uint64_t frame = call->event->args[CONTEXT_ARG];
    size_t depth = MIN(count_around(thread, frame), MAX_DEPTH - 1);

    /* Only ATB's operators run one another, so another's that is still open has thrown. */
    for (size_t i = 0; op.source != OPERATOR_ATB && i < depth; i++)
        if (thread->open[i].call.op.source == op.source)
            depth = i;
    if (end_down_to(operators, call, thread, depth))
        return -1;
    struct open_operator *started = &thread->open[thread->depth++];
    *started = (struct open_operator){{op, ++operators->count}, frame};
    if (call_write(call, &(struct record){RECORD_OPERATOR_START, .op = op}) ||
        (op.source == OPERATOR_ATB && atb_begin(&operators->atb, call, &started->call)))
        return -1;
    if (!(call->event->flags & EVENT_NO_END))
        return 0;
    thread->lingering = op.source == OPERATOR_ACLNN ? op.name : 0;
    thread->lingering_stream = call->event->args[ARG_STREAM];
    return end_down_to(operators, call, thread, depth);
}

/* An operator that was announced and never run through a probed function still counts. */
static int write_announced(const struct call *call, struct operator_thread *thread)
{
    struct operator_record op = {OPERATOR_ACLNN, thread->announced};

    thread->announced = 0;
    if (!op.name)
        return 0;
    return call_write(call, &(struct record){RECORD_OPERATOR_START, .op = op})
               ?: call_write(call, &(struct record){RECORD_OPERATOR_END, .op = op});
}

static const struct operator_call *innermost_of_atb(const struct operator_thread *thread)
{
    for (size_t i = thread->depth; i-- > 0;)
        if (thread->open[i].call.op.source == OPERATOR_ATB)
            return &thread->open[i].call;
    return NULL;
}

int operators_decode(struct operators *operators, const struct call *call)
{
    const __u64 *args = call->event->args;
    struct operator_thread *thread = map_ensure(&operators->threads, call->event->tid);
    struct operator_record op = {.workspace = args[ARG_WORKSPACE],
                                 .workspace_size = args[ARG_WORKSPACE_SIZE]};

    if (!thread)
        return -1;
    thread->lingering = 0;
    if (call->row->kind == CALL_ACLNN_OPERATOR && !(call->event->flags & EVENT_RESULT)) {
        op.source = OPERATOR_ACLNN;
        op.name = thread->announced;
        thread->announced = 0;
        return start(operators, call, thread, op);
    }
    if (write_announced(call, thread))
        return -1;
    if (call->event->flags & EVENT_RESULT)
        return end_down_to(operators, call, thread, count_around(thread, args[CONTEXT_ARG]));
    if (call->row->kind == CALL_ACLNN_NAME)
        return read_name(operators, call, &thread->announced);
    if (call->row->kind == CALL_ATB_RUNNER)
        return atb_write_tensors(&operators->atb, call, innermost_of_atb(thread));
    op.source = call->row->kind == CALL_ATB_OPERATOR ? OPERATOR_ATB : OPERATOR_ATEN;
    return read_name(operators, call, &op.name) ?: start(operators, call, thread, op);
}

const char *operators_enclosing(const struct operators *operators, const struct call *call,
                                uint64_t stream)
{
    const struct operator_thread *thread = map_find(&operators->threads, call->event->tid);
    uint32_t name = 0;

    if (!thread)
        return NULL;
    if (thread->announced)
        name = thread->announced;
    else if (thread->lingering && thread->lingering_stream == stream)
        name = thread->lingering;
    else if (thread->depth)
        name = thread->open[thread->depth - 1].call.op.name;
    char *const *text = map_find(&operators->texts, name);
    return text ? *text : NULL;
}

int operators_end_all(struct operators *operators, const struct decoder *decoder,
                      struct live_process *process, uint64_t time)
{
    struct operator_thread *thread;

    map_for_each (thread, &operators->threads) {
        struct probe_event event = {time, .tid = (uint32_t)map_key_of(thread)};
        struct call call = {decoder, process, &event};

        if (write_announced(&call, thread) || end_down_to(operators, &call, thread, 0))
            return -1;
    }
    return 0;
}
