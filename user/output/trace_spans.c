#include "output/trace_spans.h"

#define UNNAMED "record_function"

struct open_label {
    char *name;
    uint64_t start;
};

struct label_stack {
    uint32_t process, tid;
    ARRAY(struct open_label) labels;
};

static int write_python_span(void *context, const struct python_span *span)
{
    const struct trace *trace = ((const struct trace_spans *)context)->trace;
    struct trace_file *file = trace_file_of(trace, DEVICE_HOST);
    char name[2 * PATH_MAX];

    python_span_name(span, name, sizeof(name));
    trace_begin_named_event(file, 'X', name, trace->python_pid, span->tid);
    trace_write_span(file->out, span->start, span->end);
    fprintf(file->out, ",\"args\":{\"pid\":%u}}", span->pid);
    return export_check(trace->job, file->out);
}

void trace_spans_init(struct trace_spans *spans, const struct trace *trace)
{
    *spans = (struct trace_spans){trace, .labels = MAP_OF(struct label_stack)};
    python_spans_init(&spans->python, trace->summary, write_python_span, spans);
}

void trace_spans_free(struct trace_spans *spans)
{
    struct label_stack *stack;

    map_for_each (stack, &spans->labels) {
        array_for_each (label, &stack->labels)
            free(label->name);
        array_free(&stack->labels);
    }
    map_clear(&spans->labels);
    python_spans_free(&spans->python);
}

static int write_label(const struct trace *trace, const struct process *process, uint32_t tid,
                       const struct open_label *label, uint64_t end)
{
    if (!steps_chosen_since(&process->steps, label->start))
        return 0;
    array_for_each (file, &trace->files) {
        if (!trace_is_audience(trace, file, process, HOST_AND_DEVICES))
            continue;
        trace_begin_named_event(file, 'X', label->name, process->pid, tid);
        trace_write_span(file->out, label->start, end);
        putc('}', file->out);
        if (export_check(trace->job, file->out))
            return -1;
    }
    return 0;
}

static int end_label(const struct trace *trace, struct label_stack *stack,
                     const struct process *process, uint64_t time)
{
    struct open_label label = stack->labels.items[--stack->labels.count];
    int result = write_label(trace, process, stack->tid, &label, time);

    free(label.name);
    return result;
}

static int end_all_labels(const struct trace *trace, struct label_stack *stack,
                          const struct process *process, uint64_t time)
{
    while (stack->labels.count)
        if (end_label(trace, stack, process, time))
            return -1;
    return 0;
}

static int on_label_start(struct trace_spans *spans, const struct event *event)
{
    const struct record *record = event->record;
    struct label_stack *stack = map_ensure(&spans->labels, pack_pair(record->process, record->tid));

    if (!stack || array_push(&stack->labels, (struct open_label){.start = record->time}) ||
        keep_text(&array_last(&stack->labels)->name, record->mark.message ?: UNNAMED))
        return -1;
    stack->process = record->process;
    stack->tid = record->tid;
    /* Where no end will come, it gets no length, or else they would nest for ever. */
    if (!event->process->steps.plan->has_torch_ends)
        return end_label(spans->trace, stack, event->process, record->time);
    return 0;
}

static int on_label_end(const struct trace_spans *spans, const struct event *event)
{
    const struct record *record = event->record;
    struct label_stack *stack = map_find(&spans->labels, pack_pair(record->process, record->tid));

    if (!stack || !stack->labels.count)
        return 0;
    return end_label(spans->trace, stack, event->process, record->time);
}

static int on_process_end(const struct trace_spans *spans, const struct event *event)
{
    struct label_stack *stack;

    map_for_each (stack, &spans->labels)
        if (stack->process == event->process->id &&
            end_all_labels(spans->trace, stack, event->process, event->record->time))
            return -1;
    return 0;
}

int trace_spans_push(struct trace_spans *spans, const struct event *event)
{
    const struct record *record = event->record;

    if (is_torch_range(record))
        return record->kind == RECORD_RANGE_START ? on_label_start(spans, event)
                                                  : on_label_end(spans, event);
    if (record->kind == RECORD_PROCESS_END && on_process_end(spans, event))
        return -1;
    return python_spans_push(&spans->python, event);
}

int trace_spans_finish(struct trace_spans *spans)
{
    const struct summary *summary = spans->trace->summary;
    struct label_stack *stack;

    map_for_each (stack, &spans->labels)
        if (stack->labels.count &&
            end_all_labels(spans->trace, stack, ledger_process(summary->ledger, stack->process),
                           summary->duration_ns))
            return -1;
    return python_spans_finish(&spans->python);
}
