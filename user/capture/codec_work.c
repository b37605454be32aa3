/* The records of work that is given to a device. */
#include "capture/codec_kinds.h"
#include "capture/codec_values.h"

/* They share a number with the count of blocks. */
#define NAMING_SHIFT 32
#define GRAPH_SHIFT 34
#define CORRELATED_SHIFT 35

void code_launch(struct codec *codec, struct record *record)
{
    struct launch_record *launch = &record->launch;
    uint64_t packed = launch->blocks | (uint64_t)launch->naming << NAMING_SHIFT |
                      (uint64_t)launch->is_graph << GRAPH_SHIFT |
                      (uint64_t) !!launch->correlation << CORRELATED_SHIFT;

    launch->handle = code_u64(codec, launch->handle);
    launch->stream = code_u64(codec, launch->stream);
    packed =
        code_up_to(codec, packed, (UINT64_C(2) << CORRELATED_SHIFT) - 1, "a number out of range");
    launch->blocks = (uint32_t)packed;
    launch->naming = packed >> NAMING_SHIFT & 3;
    launch->is_graph = packed >> GRAPH_SHIFT & 1;
    launch->name = code_optional_text(codec, launch->name);
    if (packed >> CORRELATED_SHIFT)
        launch->correlation = code_correlation(codec, launch->correlation);
}

static void code_api_arguments(struct codec *codec, struct api_record *call)
{
    call->stream = code_u64(codec, call->stream + 1) - 1; /* STREAM_UNKNOWN takes one byte */
    call->bytes = code_u64(codec, call->bytes);
    if (call->category == API_COPY || call->category == API_SET)
        call->async = code_bool(codec, call->async);
    if (call->category == API_COPY)
        call->direction =
            code_up_to(codec, call->direction, COPY_DIRECTION_COUNT - 1, "an unknown direction");
    if (call->category == API_SET)
        call->value = code_u32(codec, call->value);
    if (call->category == API_COLLECTIVE) {
        call->count = code_u64(codec, call->count);
        call->data_type = code_u8(codec, call->data_type);
    }
}

void code_api_call(struct codec *codec, struct record *record)
{
    struct api_record *call = &record->api;
    uint64_t span =
        code_earlier_time(codec, record->time - MIN(call->start, record->time), record->time);

    call->start = record->time - span;
    call->nested_ns = code_earlier_time(codec, call->nested_ns, span);
    call->name = code_id(codec, call->name, codec->defined.names);
    call->category =
        code_up_to(codec, call->category, API_CATEGORY_COUNT - 1, "an unknown category of calls");
    call->ending = code_up_to(codec, call->ending, API_END_UNSEEN, "an unknown end of a call");
    call->status = code_u32(codec, call->status);
    call->correlation = code_correlation(codec, call->correlation);
    uint64_t distance = code_u64(codec, call->parent ? call->correlation - call->parent : 0);
    call->parent = distance ? call->correlation - distance : 0;
    call->repeats_parent = code_bool(codec, call->repeats_parent);
    call->stack = code_stack_id(codec, call->stack);
    code_api_arguments(codec, call);
}

void code_operator(struct codec *codec, struct record *record)
{
    struct operator_record *op = &record->op;

    op->source = code_up_to(codec, op->source, OPERATOR_ATB, "an unknown source of operators");
    op->name = code_name(codec, op->name);
    op->workspace = code_u64(codec, op->workspace);
    op->workspace_size = code_u64(codec, op->workspace_size);
}

void code_access(struct codec *codec, struct record *record)
{
    struct access_record *access = &record->access;

    access->kind = code_up_to(codec, access->kind, ACCESS_WRITE, "an unknown kind of access");
    access->inferred = code_bool(codec, access->inferred);
    access->address = code_difference(codec, access->address, &codec->previous.accessed);
    access->size = code_u64(codec, access->size);
    access->by = code_name(codec, access->by);
    access->dtype = code_name(codec, access->dtype);
    access->format = code_name(codec, access->format);
    access->shape = code_name(codec, access->shape);
}
