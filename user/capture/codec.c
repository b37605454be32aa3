#include "capture/codec.h"

#include "base/hot_path.h"
#include "capture/codec_kinds.h"
#include "capture/codec_repeats.h"
#include "capture/codec_values.h"

#define MAX_STAMP UINT64_C(99999999999999)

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

static void code_new_name(struct codec *codec, struct record *record)
{
    record->name.id = define_id(codec, record->name.id, &codec->defined.names);
    record->name.text = code_text(codec, record->name.text);
}

static void code_fact(struct codec *codec, struct record *record)
{
    record->fact.key = code_text(codec, record->fact.key);
    record->fact.value = code_text(codec, record->fact.value);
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
    [RECORD_NAME] = {code_new_name, false},
    [RECORD_FACT] = {code_fact, false},
    [RECORD_REUSABLE] = {code_free, true},
    [RECORD_VIRTUAL] = {code_virtual, true},
    [RECORD_OOM] = {code_oom, true},
    [RECORD_DEVICE_MEMORY] = {code_device_memory, true},
    [RECORD_OPERATOR_START] = {code_operator, true},
    [RECORD_OPERATOR_END] = {code_operator, true},
    [RECORD_ACCESS] = {code_access, true},
    [RECORD_SYSTEM_SAMPLE] = {code_system_sample, false},
    [RECORD_PROCESS_SAMPLE] = {code_process_sample, true},
    [RECORD_OOM_KILL] = {NULL, true},
    [RECORD_REGION] = {code_region, true},
    [RECORD_MARKER] = {NULL, false},
    [RECORD_SCAN] = {code_scan, true},
    [RECORD_UNREACHABLE] = {code_unreachable, true},
    [RECORD_API_CALL] = {code_api_call, true},
    [RECORD_CALL_SITE] = {code_call_site, false},
    [RECORD_SOURCE] = {code_source, false},
    [RECORD_SEGMENT] = {code_serial, false},
    [RECORD_CUT] = {NULL, false},
    [RECORD_CARRIED] = {code_carried, false},
    [RECORD_MODULE_SERIAL] = {code_serial, false},
};

/* Numbers that are not in use leave empty rows. */
static bool is_known(enum record_kind kind)
{
    return kind == RECORD_END || kind == RECORD_MARKER || kind == RECORD_CUT ||
           (kind < COUNT_OF(kinds) && (kinds[kind].code_fields || kinds[kind].needs_process));
}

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
    if (!is_known(record->kind))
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

void codec_resume(struct codec *codec, const struct capture_place *place)
{
    codec->started = true;
    codec->latest_time = place->time;
    codec->defined = place->defined;
}

void codec_begin_chunk(struct codec *codec, uint8_t *bytes, size_t size)
{
    codec->next = bytes;
    codec->end = bytes + size;
    codec->previous = (struct previous_values){0};
    memset(codec->bases, 0, sizeof(codec->bases));
    known_calls_clear(&codec->known, codec->decoding);
}

bool codec_encode(struct codec *codec, const struct record *record)
{
    struct previous_values previous = codec->previous;
    struct process_bases bases = codec->bases[record->process % PROCESS_BASES];
    struct defined_ids defined = codec->defined;
    uint8_t *beginning = codec->next;
    struct record copy = *record;

    /* CPUs can disagree about the time by a little, and the order of the stream is what counts. */
    copy.time = MAX(copy.time, codec->latest_time);
    if (code_record(codec, &copy)) {
        if (can_be_repeated(&copy))
            shorten_if_repeated(codec, &copy, beginning, copy.time - previous.time);
        return true;
    }
    codec->bases[record->process % PROCESS_BASES] = bases;
    codec->previous = previous;
    codec->defined = defined;
    codec->next = beginning;
    return false;
}

RARE_PATH static bool decode_in_full(struct codec *codec, struct record *record)
{
    memset(record, 0, sizeof(*record));
    codec->decoding = true;
    if (!code_record(codec, record))
        return false;
    if (can_be_repeated(record))
        known_calls_learn(codec, record);
    return true;
}

bool codec_decode(struct codec *codec, struct record *record)
{
    bool is_repeat = codec->next < codec->end && *codec->next & TAG_REPEAT;

    return is_repeat ? decode_repeat(codec, record) : decode_in_full(codec, record);
}
