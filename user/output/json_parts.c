#include "output/json_parts.h"

#include "base/text.h"

#include <inttypes.h>

void json_add_module(struct json *json, cJSON *object, const char *path)
{
    json_add_text(json, object, "module", path ? text_base_name(path) : NULL);
}

void json_add_book_key(struct json *json, cJSON *item, const struct book *book)
{
    json_add_integer(json, item, "pid", book->process->pid);
    json_add_integer(json, item, "process", book->process->id);
    if (book->device == DEVICE_HOST)
        json_add_text(json, item, "device", "host");
    else
        json_add_integer_if(json, item, "device", book->device >= 0, (uint64_t)book->device);
    json_add_text(json, item, "layer", layer_name(book->layer));
}

void json_add_site_id(struct json *json, cJSON *object, uint64_t id)
{
    char text[17];

    snprintf(text, sizeof(text), "%016" PRIx64, id);
    json_add_text(json, object, "id", text);
}

static void add_frame(struct json *json, cJSON *frames, const struct frame *frame,
                      const struct symbol *symbol)
{
    cJSON *item = json_add(json, frames, NULL, cJSON_CreateObject());
    char offset[24];

    snprintf(offset, sizeof(offset), "0x%" PRIx64, frame->address);
    json_add_text(json, item, "function", symbol->function);
    json_add_module(json, item, frame->module_path);
    json_add_text(json, item, "file", symbol->file);
    json_add_integer_if(json, item, "line", symbol->line, symbol->line);
    json_add_text(json, item, "offset", frame->address ? offset : NULL);
    json_add_bool(json, item, "inlined", symbol->inlined);
}

static void add_native_stack(struct json *json, cJSON *site, const struct stack *stack)
{
    cJSON *frames = json_add(json, site, "native", cJSON_CreateArray());

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(&json->summary->dictionary, stack->frames[i]);

        if (frame->python)
            continue;
        if (!frame->symbols.count)
            add_frame(json, frames, frame, &(struct symbol){0});
        array_for_each (symbol, &frame->symbols)
            add_frame(json, frames, frame, symbol);
    }
}

static void add_python_stack(struct json *json, cJSON *site, const struct stack *stack)
{
    cJSON *frames = json_add(json, site, "python", cJSON_CreateArray());

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(&json->summary->dictionary, stack->frames[i]);

        if (!frame->python)
            continue;
        const struct symbol *symbol = frame->symbols.items;
        cJSON *item = json_add(json, frames, NULL, cJSON_CreateObject());
        json_add_text(json, item, "function", symbol->function);
        json_add_text(json, item, "file", symbol->file);
        json_add_integer_if(json, item, "line", symbol->line, symbol->line);
    }
}

void json_add_stacks(struct json *json, cJSON *object, const struct site *site)
{
    static const char *const statuses[] = {
        [PYTHON_UNKNOWN] = "unknown", [PYTHON_WHOLE] = "whole", [PYTHON_CUT] = "cut",
        [PYTHON_ABSENT] = "absent",   [PYTHON_LOST] = "lost",
    };
    const struct stack *stack = dictionary_stack(&json->summary->dictionary, site->stack);

    json_add_bool(json, object, "stack_cut", stack->cut);
    json_add_bool(json, object, "stack_lost", site->stack_lost);
    json_add_bool(json, object, "stack_unsampled", site->unsampled);
    json_add_bool(json, object, "python_cut", stack->python == PYTHON_CUT);
    json_add_text(json, object, "python_status", statuses[stack->python]);
    add_native_stack(json, object, stack);
    if (stack->python == PYTHON_UNKNOWN || stack->python == PYTHON_LOST)
        json_add_null(json, object, "python");
    else
        add_python_stack(json, object, stack);
}

void json_add_step_source(struct json *json, cJSON *object, const struct steps *steps)
{
    json_add_text(json, object, "step_source", step_source_name(steps->plan->source));
    json_add_integer_if(json, object, "window_ns", steps_are_windows(steps),
                        steps->plan->period_ns);
}

cJSON *json_add_step_row(struct json *json, cJSON *rows, const struct step_row *row)
{
    cJSON *item = json_add(json, rows, NULL, cJSON_CreateObject());

    json_add_integer(json, item, "step", row->step);
    json_add_integer(json, item, "last_step", row->last_step);
    json_add_integer(json, item, "start_ns", row->start);
    json_add_integer(json, item, "allocated_bytes", row->turnover.allocated);
    json_add_integer(json, item, "freed_bytes", row->turnover.freed);
    json_add_signed(json, item, "retained_bytes", turnover_retained(row->turnover));
    json_add_integer(json, item, "peak_bytes", row->peak);
    json_add_integer_if(json, item, "reserved_bytes", row->reserved, row->reserved);
    json_add_integer(json, item, "not_freed_in_step_bytes", row->not_freed_in_step);
    json_add_integer(json, item, "never_freed_bytes", row->never_freed);
    return item;
}

static cJSON *span_item(struct json *json, const struct step_span *span)
{
    cJSON *item = cJSON_CreateObject();

    json_add_integer(json, item, "first", span->first);
    json_add_integer_if(json, item, "last", span->last != UINT32_MAX, span->last);
    return item;
}

void json_write_steps(struct json *json)
{
    const struct summary *summary = json->summary;

    fprintf(json->out, ",\n \"steps\": {\"source\": \"%s\", \"count\": %u},\n \"step_on\": ",
            step_source_name(summary->step_source), summary->step_count);
    text_write_json(json->out, summary->step_on);
    json_begin_list(json, "chosen_steps");
    array_for_each (span, &summary->options.filter.steps.spans)
        json_write_item(json, span_item(json, span));
    json_end_list(json);
}
