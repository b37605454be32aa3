#include "output/trace_spans.h"

#include "analysis/replay.h"

struct open_span {
    char *name;
    uint64_t start;
};

struct span_stack {
    uint32_t process, tid;
    unsigned track;
    ARRAY(struct open_span) spans;
};

static int write_python_span(void *context, const struct python_span *span)
{
    const struct trace *trace = ((const struct trace_spans *)context)->trace;
    struct trace_file *file = trace_file_of(trace, DEVICE_HOST);
    char name[2 * PATH_MAX];

    python_span_name(span, name, sizeof(name));
    trace_begin_named_event(file, 'X', name, trace_pid(trace, span->process, TRACK_OF_PYTHON),
                            span->tid);
    trace_write_span(file->out, span->start, MIN(span->end, replay_end_time(trace->summary)));
    fprintf(file->out, ",\"args\":{\"pid\":%u}}", span->process->pid);
    return export_check(trace->job, file->out);
}

void trace_spans_init(struct trace_spans *spans, const struct trace *trace)
{
    *spans = (struct trace_spans){trace};
    for (unsigned track = 0; track < TRACK_COUNT; track++)
        spans->open[track] = MAP_OF(struct span_stack);
    python_spans_init(&spans->python, trace->summary, write_python_span, spans);
}

void trace_spans_free(struct trace_spans *spans)
{
    struct span_stack *stack;

    for (unsigned track = 0; track < TRACK_COUNT; track++) {
        map_for_each (stack, &spans->open[track]) {
            array_for_each (span, &stack->spans)
                free(span->name);
            array_free(&stack->spans);
        }
        map_clear(&spans->open[track]);
    }
    python_spans_free(&spans->python);
}

static int write_span(const struct trace *trace, const struct process *process,
                      const struct span_stack *stack, const struct open_span *span, uint64_t end)
{
    static const char *const categories[TRACK_COUNT] = {
        [OPERATOR_ATEN] = "aten",
        [OPERATOR_ACLNN] = "aclnn",
        [OPERATOR_ATB] = "atb",
        [LABEL_TRACK] = "record_function",
    };
    const char *category = categories[stack->track];
    bool is_label = stack->track == LABEL_TRACK;

    if (is_label && !steps_chosen_since(&process->steps, span->start))
        return 0;
    array_for_each (file, &trace->files) {
        if (!trace_is_audience(trace, file, process,
                               is_label ? HOST_AND_DEVICES : DEVICES_OF_PROCESS))
            continue;
        trace_begin_named_event(file, 'X', span->name ?: category,
                                trace_pid(trace, process, TRACK_OF_PROCESS), stack->tid);
        trace_write_span(file->out, span->start, end);
        if (!is_label)
            fprintf(file->out, ",\"cat\":\"%s\"", category);
        putc('}', file->out);
        if (export_check(trace->job, file->out))
            return -1;
    }
    return 0;
}

static int end_span(const struct trace *trace, struct span_stack *stack,
                    const struct process *process, uint64_t time)
{
    struct open_span span = stack->spans.items[--stack->spans.count];
    int result = write_span(trace, process, stack, &span, time);

    free(span.name);
    return result;
}

/* Ends what a process has open on the first `tracks`. */
static int end_all(const struct trace_spans *spans, unsigned tracks, const struct process *process,
                   uint64_t time)
{
    struct span_stack *stack;

    for (unsigned track = 0; track < tracks; track++)
        map_for_each (stack, &spans->open[track])
            while (stack->process == process->id && stack->spans.count)
                if (end_span(spans->trace, stack, process, time))
                    return -1;
    return 0;
}

static int on_start(struct trace_spans *spans, unsigned track, const struct record *record,
                    const char *name)
{
    struct span_stack *stack =
        map_ensure(&spans->open[track], pack_pair(record->process, record->tid));

    if (!stack || array_push(&stack->spans, (struct open_span){.start = record->time}))
        return -1;
    stack->process = record->process;
    stack->tid = record->tid;
    stack->track = track;
    return keep_text(&array_last(&stack->spans)->name, name);
}

static int on_end(const struct trace_spans *spans, unsigned track, const struct event *event)
{
    const struct record *record = event->record;
    struct span_stack *stack =
        map_find(&spans->open[track], pack_pair(record->process, record->tid));

    if (!stack || !stack->spans.count)
        return 0;
    return end_span(spans->trace, stack, event->process, record->time);
}

static int on_label(struct trace_spans *spans, const struct event *event)
{
    const struct record *record = event->record;

    if (record->kind == RECORD_RANGE_START) {
        if (on_start(spans, LABEL_TRACK, record, record->mark.message))
            return -1;
        /* Where no end will come, it gets no length, or else they would nest for ever. */
        if (event->process->steps.plan->has_torch_ends)
            return 0;
    }
    return on_end(spans, LABEL_TRACK, event);
}

int trace_spans_push(struct trace_spans *spans, const struct event *event)
{
    const struct record *record = event->record;

    if (is_torch_range(record))
        return on_label(spans, event);
    if (record->kind == RECORD_OPERATOR_START)
        return on_start(spans, record->op.source, record,
                        dictionary_name(&spans->trace->summary->dictionary, record->op.name));
    if (record->kind == RECORD_OPERATOR_END)
        return on_end(spans, record->op.source, event);
    if (record->kind == RECORD_PROCESS_END &&
        end_all(spans, TRACK_COUNT, event->process, record->time))
        return -1;
    return python_spans_push(&spans->python, event);
}

/* Under --steps, an operator's end is not shown once its step is over. */
int trace_spans_end_step(struct trace_spans *spans, const struct process *process, uint64_t time)
{
    if (!spans->trace->summary->options.filter.steps.spans.count)
        return 0;
    return end_all(spans, LABEL_TRACK, process, time);
}

int trace_spans_finish(struct trace_spans *spans)
{
    const struct summary *summary = spans->trace->summary;

    array_for_each (process, &summary->processes)
        if (!(*process)->ended && end_all(spans, TRACK_COUNT, *process, replay_end_time(summary)))
            return -1;
    return python_spans_finish(&spans->python);
}
