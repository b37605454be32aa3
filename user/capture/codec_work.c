/* The records of work that is given to a device. */
#include "capture/codec_kinds.h"
#include "capture/codec_values.h"

/* They share a number with the count of blocks. */
#define NAMING_SHIFT 32
#define GRAPH_SHIFT 34

void code_launch(struct codec *codec, struct record *record)
{
    struct launch_record *launch = &record->launch;
    uint64_t packed = launch->blocks | (uint64_t)launch->naming << NAMING_SHIFT |
                      (uint64_t)launch->is_graph << GRAPH_SHIFT;

    launch->handle = code_u64(codec, launch->handle);
    launch->stream = code_u64(codec, launch->stream);
    packed = code_up_to(codec, packed, (UINT64_C(2) << GRAPH_SHIFT) - 1, "a number out of range");
    launch->blocks = (uint32_t)packed;
    launch->naming = packed >> NAMING_SHIFT & 3;
    launch->is_graph = packed >> GRAPH_SHIFT;
    launch->name = code_optional_text(codec, launch->name);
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
