#include "output/trace_api.h"

#include "analysis/api_stats.h"
#include "base/text.h"

#include <inttypes.h>

static void write_call_arguments(FILE *out, const struct api_record *call)
{
    fprintf(out, ",\"args\":{\"correlation\":%" PRIu64 ",\"category\":\"%s\"", call->correlation,
            api_category_name(call->category));
    if (call->parent)
        fprintf(out, ",\"parent\":%" PRIu64, call->parent);
    if (call->ending != API_RETURNED)
        fprintf(out, ",\"end\":\"%s\"",
                call->ending == API_NEVER_RETURNED ? "never returned" : "unseen");
    else if (call->category != API_OTHER)
        fprintf(out, ",\"status\":%u", call->status);
    if (call->stream != STREAM_UNKNOWN)
        fprintf(out, ",\"stream\":\"0x%" PRIx64 "\"", call->stream);
    if (call->bytes)
        fprintf(out, ",\"bytes\":%" PRIu64, call->bytes);
    if (call->direction != COPY_UNKNOWN)
        fprintf(out, ",\"direction\":\"%s\"", copy_direction_name(call->direction));
    if (call->category == API_SET)
        fprintf(out, ",\"value\":%u", call->value);
    if (call->count)
        fprintf(out, ",\"count\":%" PRIu64, call->count);
    if (call->category == API_COLLECTIVE && call->data_type != DATA_TYPE_UNKNOWN)
        fprintf(out, ",\"data_type\":%u", call->data_type);
}

static void write_caller(FILE *out, const struct dictionary *dictionary, uint32_t stack_id)
{
    const struct stack *stack = dictionary_stack(dictionary, stack_id);
    const struct frame *frame =
        stack->depth ? dictionary_frame(dictionary, stack->frames[0]) : NULL;

    if (!frame || !frame->symbols.count)
        return;
    fputs(",\"caller\":", out);
    text_write_json(out, frame->symbols.items[0].function);
    if (frame->symbols.items[0].line)
        fprintf(out, ",\"line\":%u", frame->symbols.items[0].line);
}

/* One that has no end is an instant, since any length would be made up. */
static void write_call(const struct trace *trace, struct trace_file *file,
                       const struct event *event)
{
    const struct record *record = event->record;
    const struct api_record *call = &record->api;
    bool returned = call->ending == API_RETURNED;

    trace_begin_named_event(file, returned ? 'X' : 'i',
                            dictionary_name(&trace->summary->dictionary, call->name),
                            trace_pid(trace, event->process, TRACK_OF_PROCESS), record->tid);
    if (returned)
        trace_write_span(file->out, call->start, record->time);
    else
        trace_write_time(file->out, call->start);
    fputs(",\"cat\":\"api\"", file->out);
    write_call_arguments(file->out, call);
    write_caller(file->out, &trace->summary->dictionary, call->stack);
    fputs("}}", file->out);
}

static void write_block(const struct trace *trace, struct trace_file *file,
                        const struct event *event)
{
    const struct record *record = event->record;

    trace_begin_event(file, 'i', record->kind == RECORD_ALLOC ? "alloc" : "free",
                      trace_pid(trace, event->process, TRACK_OF_PROCESS), record->tid);
    trace_write_time(file->out, record->time);
    fprintf(file->out,
            ",\"cat\":\"block\",\"args\":{\"correlation\":%" PRIu64 ",\"addr\":%" PRIu64
            ",\"size\":%" PRIu64 "}}",
            record->memory.correlation, block_address(event->block), event->block->size);
}

int trace_api_push(const struct trace *trace, const struct event *event)
{
    const struct record *record = event->record;
    bool is_tied_block = (record->kind == RECORD_ALLOC || record->kind == RECORD_FREE) &&
                         record->memory.correlation && event->block;

    if (record->kind != RECORD_API_CALL && !is_tied_block)
        return 0;
    array_for_each (file, &trace->files) {
        if (!trace_is_audience(trace, file, event->process, DEVICES_OF_PROCESS))
            continue;
        if (is_tied_block)
            write_block(trace, file, event);
        else
            write_call(trace, file, event);
        if (export_check(trace->job, file->out))
            return -1;
    }
    return 0;
}
