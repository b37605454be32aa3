#include "record/atb.h"

#include "calls/launches.h"
#include "record/segments.h"

#include <stdio.h>

/* acl's enums, spelled as the vendor's tool writes them. */
static const char *const dtypes[] = {
    [0] = "ACL_FLOAT",          [1] = "ACL_FLOAT16",      [2] = "ACL_INT8",
    [3] = "ACL_INT32",          [4] = "ACL_UINT8",        [6] = "ACL_INT16",
    [7] = "ACL_UINT16",         [8] = "ACL_UINT32",       [9] = "ACL_INT64",
    [10] = "ACL_UINT64",        [11] = "ACL_DOUBLE",      [12] = "ACL_BOOL",
    [13] = "ACL_STRING",        [16] = "ACL_COMPLEX64",   [17] = "ACL_COMPLEX128",
    [27] = "ACL_BF16",          [29] = "ACL_INT4",        [30] = "ACL_UINT1",
    [33] = "ACL_COMPLEX32",     [34] = "ACL_HIFLOAT8",    [35] = "ACL_FLOAT8_E5M2",
    [36] = "ACL_FLOAT8_E4M3FN", [37] = "ACL_FLOAT8_E8M0", [38] = "ACL_FLOAT6_E3M2",
    [39] = "ACL_FLOAT6_E2M3",   [40] = "ACL_FLOAT4_E2M1", [41] = "ACL_FLOAT4_E1M2",
};

static const char *const formats[] = {
    [0] = "ACL_FORMAT_NCHW",    [1] = "ACL_FORMAT_NHWC",      [2] = "ACL_FORMAT_ND",
    [3] = "ACL_FORMAT_NC1HWC0", [4] = "ACL_FORMAT_FRACTAL_Z", [12] = "ACL_FORMAT_NC1HWC0_C04",
    [16] = "ACL_FORMAT_HWCN",   [27] = "ACL_FORMAT_NDHWC",    [29] = "ACL_FORMAT_FRACTAL_NZ",
    [30] = "ACL_FORMAT_NCDHW",  [32] = "ACL_FORMAT_NDC1HWC0", [33] = "ACL_FRACTAL_Z_3D",
    [35] = "ACL_FORMAT_NC",     [47] = "ACL_FORMAT_NCL",
};

#define SPELLING(table, value, otherwise)                                                          \
    ((uint32_t)(value) < COUNT_OF(table) && (table)[value] ? (table)[value] : (otherwise))

static bool holds(uint64_t start, uint64_t size, const struct atb_block *inner)
{
    return inner->address >= start && inner->size <= size &&
           inner->address - start <= size - inner->size;
}

static bool overlap(const struct atb_block *one, const struct atb_block *other)
{
    return one->address - other->address < other->size || other->address - one->address < one->size;
}

/* Ends the blocks of `owner`, or else those that overlap `place`. */
static int end_blocks(struct atb *atb, const struct call *call, uint64_t owner,
                      const struct atb_block *place)
{
    for (size_t i = atb->blocks.count; i-- > 0;) {
        struct atb_block *block = &atb->blocks.items[i];
        struct record record = {RECORD_FREE, .memory = {LAYER_ATB, .address = block->address}};

        if (place ? !overlap(block, place) : block->owner != owner)
            continue;
        *block = atb->blocks.items[--atb->blocks.count];
        if (call_write(call, &record))
            return -1;
    }
    return 0;
}

/* Whoever's they were: operators on one stream share a workspace, from any thread. */
static int replace_blocks(struct atb *atb, const struct call *call, const struct atb_block *block,
                          uint32_t api)
{
    struct record record = {RECORD_ALLOC,
                            .memory = {LAYER_ATB, segments_device_at(call->process, block->address),
                                       block->address, block->size, .api = api}};

    if (end_blocks(atb, call, 0, block) || array_push(&atb->blocks, *block))
        return -1;
    return call_write(call, &record);
}

int atb_begin(struct atb *atb, const struct call *call, const struct operator_call *running)
{
    struct atb_block block = {running->op.workspace, running->op.workspace_size, running->serial,
                              .is_workspace = true};

    return block.address && block.size ? replace_blocks(atb, call, &block, running->op.name) : 0;
}

int atb_end(struct atb *atb, const struct call *call, const struct operator_call *running)
{
    return end_blocks(atb, call, running->serial, NULL);
}

/* An input can be a view of a block. An output is a new tensor, unless it is written in place. */
static int book_tensor(struct atb *atb, const struct call *call,
                       const struct operator_call *running, const struct access_record *access)
{
    struct atb_block tensor = {access->address, access->size, running->serial};

    if (!holds(running->op.workspace, running->op.workspace_size, &tensor))
        return 0;
    array_for_each (block, &atb->blocks)
        if (!block->is_workspace && holds(block->address, block->size, &tensor) &&
            (access->kind != ACCESS_WRITE || block->size == tensor.size))
            return 0;
    return replace_blocks(atb, call, &tensor, running->op.name);
}

static int describe(struct journal *journal, const struct atb_tensor *tensor,
                    struct access_record *access)
{
    char shape[ATB_MAX_DIMENSIONS * sizeof("-9223372036854775808,") + sizeof("[]")] = "[";
    char *end = shape + 1;

    for (size_t i = 0; i < tensor->dimension_count; i++)
        end += sprintf(end, "%lld,", tensor->dimensions[i]);
    *end = ']';
    return journal_name(journal, SPELLING(dtypes, tensor->dtype, "ACL_DT_UNDEFINED"),
                        &access->dtype) ||
                   journal_name(journal, SPELLING(formats, tensor->format, "ACL_FORMAT_UNDEFINED"),
                                &access->format) ||
                   journal_name(journal, shape, &access->shape)
               ? -1
               : 0;
}

static int warn(struct atb *atb, const struct call *call)
{
    if (atb->warned)
        return 0;
    atb->warned = true;
    return journal_write_notice(call->decoder->journal, false,
                                "some of ATB's tensors in process %d are left out: the ring was "
                                "full, or this release lays its lists out in another way",
                                call->process->pid);
}

static int write_list(struct atb *atb, const struct call *call, const struct operator_call *running,
                      unsigned slot, enum access_kind kind)
{
    size_t size;
    const struct atb_tensor *tensors = call_peek(call, slot, &size);
    size_t count = size / sizeof(*tensors);

    if (count != call->event->args[slot])
        return warn(atb, call);
    for (size_t i = 0; i < count; i++)
        if (tensors[i].dimension_count > ATB_MAX_DIMENSIONS)
            return warn(atb, call);
    for (size_t i = 0; i < count; i++) {
        struct record record = {RECORD_ACCESS,
                                .access = {kind, false, tensors[i].address, tensors[i].size,
                                           running ? running->op.name : 0}};

        if (!tensors[i].address || !tensors[i].size) /* it is empty, or on the host */
            continue;
        if ((running && book_tensor(atb, call, running, &record.access)) ||
            describe(call->decoder->journal, &tensors[i], &record.access) ||
            call_write(call, &record))
            return -1;
    }
    return 0;
}

int atb_write_tensors(struct atb *atb, const struct call *call, const struct operator_call *running)
{
    return write_list(atb, call, running, PEEK_ATB_INPUTS, ACCESS_UNKNOWN)
               ?: write_list(atb, call, running, PEEK_ATB_OUTPUTS, ACCESS_WRITE);
}

void atb_free(struct atb *atb)
{
    array_free(&atb->blocks);
}
