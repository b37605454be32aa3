#include "capture/codec.h"

#include <string.h>

#define TAG_KIND_MASK 0x3f
#define TAG_NEW_THREAD 0x40 /* the process and thread differ from the previous record's */
#define MAX_TIME (UINT64_C(1) << 62)
#define MAX_STAMP UINT64_C(99999999999999)

/* Each code_ function writes the value that it is given, or reads one, and returns it. */

static uint64_t refuse(struct codec *codec, const char *fault)
{
    if (!codec->fault)
        codec->fault = fault;
    return 0;
}

static uint64_t read_varint(struct codec *codec)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && codec->next < codec->end; shift += 7) {
        uint8_t byte = *codec->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return refuse(codec, "a number that does not end");
}

static uint64_t write_varint(struct codec *codec, uint64_t value)
{
    for (uint64_t rest = value; codec->next < codec->end; rest >>= 7) {
        *codec->next++ = (rest & 0x7f) | (rest < 0x80 ? 0 : 0x80);
        if (rest < 0x80)
            return value;
    }
    return refuse(codec, "too many bytes");
}

static inline uint64_t code_u64(struct codec *codec, uint64_t value)
{
    if (!codec->decoding)
        return write_varint(codec, value);
    return codec->next < codec->end && *codec->next < 0x80 ? *codec->next++ : read_varint(codec);
}

static inline uint64_t code_up_to(struct codec *codec, uint64_t value, uint64_t maximum,
                                  const char *fault)
{
    value = code_u64(codec, value);
    return value <= maximum ? value : refuse(codec, fault);
}

static uint32_t code_u32(struct codec *codec, uint32_t value)
{
    return code_up_to(codec, value, UINT32_MAX, "a number out of range");
}

static uint8_t code_u8(struct codec *codec, uint8_t value)
{
    return code_up_to(codec, value, UINT8_MAX, "a number out of range");
}

static bool code_bool(struct codec *codec, bool value)
{
    return code_up_to(codec, value, 1, "a flag that is neither 0 nor 1");
}

/* Zigzag, so that a short way down is as cheap as a short way up. */
static uint64_t code_difference(struct codec *codec, uint64_t value, uint64_t *previous)
{
    uint64_t difference = value - *previous;
    uint64_t zigzag = code_u64(codec, (difference << 1) ^ -(difference >> 63));

    return *previous += (zigzag >> 1) ^ -(zigzag & 1);
}

/* The terminator is stored, so that a decoded text can be used where it lies. */
static const char *code_optional_text(struct codec *codec, const char *text)
{
    size_t size = text ? strnlen(text, MAX_TEXT_LENGTH) + 1 : 0;

    size = code_up_to(codec, size, MAX_TEXT_LENGTH + 1, "a text that is too long");
    if (size > (size_t)(codec->end - codec->next))
        size = refuse(codec, "a text that does not fit its chunk");
    if (!size)
        return NULL;

    char *stored = (char *)codec->next;
    codec->next += size;
    if (text) {
        memcpy(stored, text, size - 1);
        stored[size - 1] = '\0';
    }
    if (stored[size - 1])
        refuse(codec, "a text that does not end");
    return stored;
}

static const char *code_text(struct codec *codec, const char *text)
{
    text = code_optional_text(codec, text);
    if (!text)
        refuse(codec, "a missing text");
    return text;
}

static uint32_t code_optional_id(struct codec *codec, uint32_t id, uint32_t defined)
{
    return code_up_to(codec, id, defined, "an id that is not defined");
}

static uint32_t code_id(struct codec *codec, uint32_t id, uint32_t defined)
{
    id = code_optional_id(codec, id, defined);
    return id ? id : refuse(codec, "a missing id");
}

/* New ids count up, so they need not be stored. */
static uint32_t define_id(struct codec *codec, uint32_t id, uint32_t *defined)
{
    if (*defined == UINT32_MAX || (!codec->decoding && id != *defined + 1))
        return refuse(codec, "an id out of sequence");
    return ++*defined;
}

static void code_device_set(struct codec *codec, struct device_set *set)
{
    set->restricted = code_bool(codec, set->restricted);
    set->host = code_bool(codec, set->host);
    for (size_t i = 0; i < COUNT_OF(set->numbered); i++)
        set->numbered[i] = code_u64(codec, set->numbered[i]);
}

static void code_start(struct codec *codec, struct record *record)
{
    struct start_record *start = &codec->start;

    *start = codec->decoding ? (struct start_record){0} : *record->start;
    start->wall_ns = code_u64(codec, start->wall_ns);
    start->stamp = code_up_to(codec, start->stamp, MAX_STAMP, "a stamp of over 14 digits");
    start->host = code_optional_text(codec, start->host);
    start->kernel = code_optional_text(codec, start->kernel);
    start->architecture = code_optional_text(codec, start->architecture);
    start->tool_version = code_optional_text(codec, start->tool_version);
    code_device_set(codec, &start->devices);
    start->stacks = code_bool(codec, start->stacks);
    start->c_depth = code_u32(codec, start->c_depth);
    start->python_depth = code_u32(codec, start->python_depth);
    start->step_on = code_optional_text(codec, start->step_on);
    start->python_sample_ns = code_u64(codec, start->python_sample_ns);
    record->start = start;
}

static void code_process(struct codec *codec, struct record *record)
{
    struct process_record *process = &record->new_process;

    if (record->process != define_id(codec, record->process, &codec->defined.processes))
        refuse(codec, "an id out of sequence");
    process->pid = code_u32(codec, process->pid);
    process->parent_pid = code_u32(codec, process->parent_pid);
    process->rank = (int32_t)(code_up_to(codec, (uint32_t)process->rank + 1, UINT32_C(1) << 31,
                                         "a rank out of range") -
                              1);
    process->attached_late = code_bool(codec, process->attached_late);
    process->command = code_optional_text(codec, process->command);
}

static void code_module(struct codec *codec, struct record *record)
{
    struct module_record *module = &record->module;

    module->id = define_id(codec, module->id, &codec->defined.modules);
    module->path = code_text(codec, module->path);
    module->build_id = code_optional_text(codec, module->build_id);
}

static void code_mapping(struct codec *codec, struct record *record)
{
    struct mapping_record *mapping = &record->mapping;

    mapping->module = code_id(codec, mapping->module, codec->defined.modules);
    mapping->start = code_u64(codec, mapping->start);
    mapping->end = code_u64(codec, mapping->end);
    mapping->bias = code_u64(codec, mapping->bias);
}

static void code_frame(struct codec *codec, struct record *record)
{
    struct frame_record *frame = &record->frame;

    frame->id = define_id(codec, frame->id, &codec->defined.frames);
    frame->module = code_optional_id(codec, frame->module, codec->defined.modules);
    frame->address = code_u64(codec, frame->address);
}

static void code_python_frame(struct codec *codec, struct record *record)
{
    struct python_frame_record *frame = &record->python_frame;

    frame->id = define_id(codec, frame->id, &codec->defined.frames);
    frame->function = code_optional_text(codec, frame->function);
    frame->file = code_optional_text(codec, frame->file);
    frame->line = code_u32(codec, frame->line);
    frame->first_line = code_u32(codec, frame->first_line);
}

static void code_symbol(struct codec *codec, struct record *record)
{
    struct symbol_record *symbol = &record->symbol;

    symbol->frame = code_id(codec, symbol->frame, codec->defined.frames);
    symbol->function = code_optional_text(codec, symbol->function);
    symbol->file = code_optional_text(codec, symbol->file);
    symbol->line = code_u32(codec, symbol->line);
    symbol->inlined = code_bool(codec, symbol->inlined);
    symbol->offset = code_u64(codec, symbol->offset);
}

static void code_stack(struct codec *codec, struct record *record)
{
    struct stack_record *stack = &record->stack;

    stack->id = define_id(codec, stack->id, &codec->defined.stacks);
    stack->cut = code_bool(codec, stack->cut || stack->depth > MAX_STACK_DEPTH);
    stack->depth = code_up_to(codec, MIN(stack->depth, MAX_STACK_DEPTH), MAX_STACK_DEPTH,
                              "a stack that is too deep");
    for (uint32_t i = 0; i < stack->depth; i++)
        codec->frames[i] =
            code_id(codec, codec->decoding ? 0 : stack->frames[i], codec->defined.frames);
    stack->frames = codec->frames;
    stack->python = code_up_to(codec, stack->python, PYTHON_LOST, "an unknown Python status");
}

static void code_python_sample(struct codec *codec, struct record *record)
{
    record->sampled_stack = code_optional_id(codec, record->sampled_stack, codec->defined.stacks);
}

static void code_free(struct codec *codec, struct record *record)
{
    struct memory_record *call = &record->memory;

    call->layer = code_up_to(codec, call->layer, LAYER_COUNT - 1, "an unknown layer");
    call->address = code_difference(codec, call->address, &codec->previous.address[call->layer]);
}

static void code_failed_free(struct codec *codec, struct record *record)
{
    code_free(codec, record);
    record->memory.status = code_u32(codec, record->memory.status);
}

static void code_allocation(struct codec *codec, struct record *record)
{
    struct memory_record *call = &record->memory;

    code_free(codec, record);
    call->device = DEVICE_UNKNOWN +
                   (int32_t)code_up_to(codec, (int64_t)call->device - DEVICE_UNKNOWN,
                                       MAX_DEVICES - 1 - DEVICE_UNKNOWN, "a device out of range");
    call->size = code_u64(codec, call->size);
    call->stack = code_optional_id(codec, call->stack, codec->defined.stacks);
    call->stack_lost = code_bool(codec, call->stack_lost);
    if (call->layer != LAYER_HAL)
        return;
    call->page = code_up_to(codec, call->page, PAGE_GIANT, "an unknown page type");
    call->space = code_u8(codec, call->space);
    call->owner_module = code_u8(codec, call->owner_module);
}

static void code_failed_allocation(struct codec *codec, struct record *record)
{
    code_allocation(codec, record);
    record->memory.status = code_u32(codec, record->memory.status);
}

static void code_mark_source(struct codec *codec, struct record *record)
{
    record->mark.source =
        code_up_to(codec, record->mark.source, MARK_RECORD_FUNCTION, "an unknown source of marks");
}

static void code_mark(struct codec *codec, struct record *record)
{
    code_mark_source(codec, record);
    record->mark.message = code_optional_text(codec, record->mark.message);
    record->mark.unreadable = code_bool(codec, record->mark.unreadable);
    record->mark.stack = code_optional_id(codec, record->mark.stack, codec->defined.stacks);
}

static void code_launch(struct codec *codec, struct record *record)
{
    struct launch_record *launch = &record->launch;

    launch->handle = code_u64(codec, launch->handle);
    launch->stream = code_u64(codec, launch->stream);
    launch->blocks = code_u32(codec, launch->blocks);
    launch->name = code_optional_text(codec, launch->name);
}

static uint64_t code_earlier_time(struct codec *codec, uint64_t since, uint64_t now)
{
    return code_up_to(codec, MIN(since, now), now, "a span that ends before it starts");
}

static void code_loss(struct codec *codec, struct record *record)
{
    record->loss.events = code_u64(codec, record->loss.events);
    record->loss.since = code_earlier_time(codec, record->loss.since, record->time);
}

static void code_gap(struct codec *codec, struct record *record)
{
    record->gap.pid = code_u32(codec, record->gap.pid);
    record->gap.module = code_optional_id(codec, record->gap.module, codec->defined.modules);
    record->gap.since = code_earlier_time(codec, record->gap.since, record->time);
    record->gap.hides_blocks = code_bool(codec, record->gap.hides_blocks);
}

static void code_notice(struct codec *codec, struct record *record)
{
    record->notice.text = code_text(codec, record->notice.text);
    record->notice.hides_events = code_bool(codec, record->notice.hides_events);
}

static const struct {
    void (*code_fields)(struct codec *codec, struct record *record);
    bool needs_process;
} kinds[] = {
    [RECORD_START] = {code_start, false},
    [RECORD_END] = {NULL, false},
    [RECORD_PROCESS] = {code_process, true},
    [RECORD_PROCESS_END] = {NULL, true},
    [RECORD_MODULE] = {code_module, false},
    [RECORD_MAPPING] = {code_mapping, true},
    [RECORD_FRAME] = {code_frame, false},
    [RECORD_SYMBOL] = {code_symbol, false},
    [RECORD_STACK] = {code_stack, false},
    [RECORD_ALLOC] = {code_allocation, true},
    [RECORD_ALLOC_FAILED] = {code_failed_allocation, true},
    [RECORD_FREE] = {code_free, true},
    [RECORD_FREE_FAILED] = {code_failed_free, true},
    [RECORD_MARK] = {code_mark, true},
    [RECORD_RANGE_START] = {code_mark, true},
    [RECORD_RANGE_END] = {code_mark_source, true},
    [RECORD_LAUNCH] = {code_launch, true},
    [RECORD_RUNTIME_INIT] = {NULL, true},
    [RECORD_RUNTIME_FINALIZE] = {NULL, true},
    [RECORD_LOSS] = {code_loss, false},
    [RECORD_GAP] = {code_gap, false},
    [RECORD_NOTICE] = {code_notice, false},
    [RECORD_PYTHON_FRAME] = {code_python_frame, false},
    [RECORD_PYTHON_SAMPLE] = {code_python_sample, true},
    [RECORD_STEP_CALL] = {NULL, true},
};

static void code_header(struct codec *codec, struct record *record)
{
    struct previous_values *previous = &codec->previous;
    bool new_thread = record->process != previous->process || record->tid != previous->tid;
    uint8_t tag = code_up_to(codec, record->kind | (new_thread ? TAG_NEW_THREAD : 0),
                             TAG_KIND_MASK | TAG_NEW_THREAD, "an unknown kind of record");

    record->kind = tag & TAG_KIND_MASK;
    previous->time += code_up_to(codec, record->time - previous->time, MAX_TIME - previous->time,
                                 "a time out of range");
    if (tag & TAG_NEW_THREAD) {
        previous->process = code_u32(codec, record->process);
        previous->tid = code_u32(codec, record->tid);
    }
    record->time = previous->time;
    record->process = previous->process;
    record->tid = previous->tid;
}

static bool code_record(struct codec *codec, struct record *record)
{
    codec->fault = NULL;
    code_header(codec, record);
    if (!record->kind || record->kind >= COUNT_OF(kinds))
        return refuse(codec, "an unknown kind of record");
    if ((record->kind == RECORD_START) == codec->started)
        refuse(codec, "a start record that is missing or repeated");
    if (record->time < codec->latest_time)
        refuse(codec, "a time that goes back");
    if (kinds[record->kind].code_fields)
        kinds[record->kind].code_fields(codec, record);
    if (record->process > codec->defined.processes ||
        (kinds[record->kind].needs_process && !record->process))
        refuse(codec, "a process that is not defined");
    if (codec->fault)
        return false;
    codec->started = true;
    codec->latest_time = record->time;
    return true;
}

void codec_begin_chunk(struct codec *codec, uint8_t *bytes, size_t size)
{
    codec->next = bytes;
    codec->end = bytes + size;
    codec->previous = (struct previous_values){0};
}

bool codec_encode(struct codec *codec, const struct record *record)
{
    struct previous_values previous = codec->previous;
    struct defined_ids defined = codec->defined;
    uint8_t *beginning = codec->next;
    struct record copy = *record;

    /* CPUs can disagree about the time by a little, and the order of the stream is what counts. */
    copy.time = MAX(copy.time, codec->latest_time);
    if (code_record(codec, &copy))
        return true;
    codec->previous = previous;
    codec->defined = defined;
    codec->next = beginning;
    return false;
}

bool codec_decode(struct codec *codec, struct record *record)
{
    memset(record, 0, sizeof(*record));
    codec->decoding = true;
    return code_record(codec, record);
}
