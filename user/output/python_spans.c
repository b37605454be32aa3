#include "output/python_spans.h"

#include <stdio.h>

struct open_call {
    const struct frame *frame; /* as it was last seen */
    uint64_t start;
};

struct call_stack {
    uint32_t process, tid;
    ARRAY(struct open_call) calls; /* outermost first */
};

void python_spans_init(struct python_spans *spans, const struct summary *summary,
                       int (*write)(void *context, const struct python_span *span), void *context)
{
    *spans = (struct python_spans){summary, write, context, MAP_OF(struct call_stack)};
}

void python_spans_free(struct python_spans *spans)
{
    struct call_stack *stack;

    map_for_each (stack, &spans->threads)
        array_free(&stack->calls);
    map_clear(&spans->threads);
    array_free(&spans->sampled);
}

static int end_calls(const struct python_spans *spans, struct call_stack *stack, size_t kept,
                     const struct process *process, uint64_t time, bool unfinished)
{
    while (stack->calls.count > kept) {
        const struct open_call *call = &stack->calls.items[--stack->calls.count];
        struct python_span span = {call->frame, process, stack->tid, call->start, time, unfinished};

        if (steps_chosen_since(&process->steps, call->start) && spans->write(spans->context, &span))
            return -1;
    }
    return 0;
}

static bool is_same_function(const struct frame *a, const struct frame *b)
{
    const struct symbol *left = a->symbols.items, *right = b->symbols.items;

    return a == b || (a->first_line == b->first_line &&
                      !strcmp(left->function ?: "", right->function ?: "") &&
                      !strcmp(left->file ?: "", right->file ?: ""));
}

static size_t count_continuing(const struct python_spans *spans, const struct call_stack *stack)
{
    size_t limit = MIN(stack->calls.count, spans->sampled.count);

    for (size_t i = 0; i < limit; i++) {
        const struct frame *before = stack->calls.items[i].frame, *now = spans->sampled.items[i];

        if (!is_same_function(before, now))
            return i;
        if (before->symbols.items[0].line != now->symbols.items[0].line)
            return i + 1;
    }
    return limit;
}

static int list_sampled_frames(struct python_spans *spans, const struct stack *stack)
{
    spans->sampled.count = 0;
    for (uint32_t i = stack->depth; i--;) {
        const struct frame *frame = dictionary_frame(&spans->summary->dictionary, stack->frames[i]);

        if (frame->python && array_push(&spans->sampled, frame))
            return -1;
    }
    return 0;
}

static int follow_sample(struct python_spans *spans, struct call_stack *stack,
                         const struct event *event)
{
    size_t kept = count_continuing(spans, stack);

    if (end_calls(spans, stack, kept, event->process, event->record->time, false))
        return -1;
    for (size_t i = 0; i < spans->sampled.count; i++) {
        if (i >= kept &&
            array_push(&stack->calls, (struct open_call){.start = event->record->time}))
            return -1;
        stack->calls.items[i].frame = spans->sampled.items[i];
    }
    return 0;
}

static int on_sample(struct python_spans *spans, const struct event *event)
{
    const struct record *record = event->record;
    const struct stack *sampled =
        dictionary_stack(&spans->summary->dictionary, record->sampled_stack);
    uint64_t key = pack_pair(record->process, record->tid);

    if (sampled->python == PYTHON_LOST)
        return 0;
    struct call_stack *stack = map_ensure(&spans->threads, key);
    if (!stack || list_sampled_frames(spans, sampled))
        return -1;
    stack->process = record->process;
    stack->tid = record->tid;
    if (follow_sample(spans, stack, event))
        return -1;
    if (!stack->calls.count) {
        array_free(&stack->calls);
        map_remove(&spans->threads, key);
    }
    return 0;
}

int python_spans_push(struct python_spans *spans, const struct event *event)
{
    struct call_stack *stack;

    if (event->record->kind == RECORD_PYTHON_SAMPLE)
        return on_sample(spans, event);
    if (event->record->kind != RECORD_PROCESS_END)
        return 0;
    map_for_each (stack, &spans->threads)
        if (stack->process == event->process->id &&
            end_calls(spans, stack, 0, event->process, event->record->time, false))
            return -1;
    return 0;
}

int python_spans_finish(struct python_spans *spans)
{
    const struct summary *summary = spans->summary;
    struct call_stack *stack;

    map_for_each (stack, &spans->threads)
        if (end_calls(spans, stack, 0, ledger_process(summary->ledger, stack->process),
                      summary->duration_ns, true))
            return -1;
    return 0;
}

void python_span_name(const struct python_span *span, char *name, size_t size)
{
    const struct symbol *symbol = span->frame->symbols.items;

    snprintf(name, size, "%s(%u): %s", symbol->file ?: "?", span->frame->first_line,
             symbol->function ?: "?");
}
