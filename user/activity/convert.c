#include "activity/convert.h"

#include "capture/facts.h"

/* Both sets of values are fixed for good. These are passed through as they are. */
#define SAME(ours, public) _Static_assert((int64_t)(ours) == (int64_t)(public), #public)
SAME(LAYER_COUNT - 1, MSLEAKS_LAYER_CUSTOM);
SAME(COPY_DIRECTION_COUNT - 1, MSLEAKS_DEVICE_TO_DEVICE);
SAME(DEVICE_HOST, MSLEAKS_DEVICE_HOST);
SAME(DEVICE_UNKNOWN, MSLEAKS_DEVICE_UNKNOWN);
SAME(STREAM_UNKNOWN, MSLEAKS_UNKNOWN);

void converter_init(struct converter *converter, const struct dictionary *dictionary,
                    struct activity_sink sink)
{
    *converter = (struct converter){sink, dictionary, dictionary_fact(dictionary, 0, FACT_NO_TIMES),
                                    MAP_OF(bool)};
}

void converter_free(struct converter *converter)
{
    map_clear(&converter->introduced);
    array_free(&converter->packed);
}

/* `record` is the start of `record->size` bytes. The name goes after them. */
static int emit(struct converter *converter, const struct msleaks_record *record, const char *name)
{
    size_t name_size = name ? strlen(name) + 1 : 0;
    size_t words = howmany(record->size + name_size, sizeof(uint64_t));

    if (array_reserve(&converter->packed, words))
        return -1;
    char *bytes = (char *)converter->packed.items;
    memset(bytes, 0, words * sizeof(uint64_t));
    memcpy(bytes, record, record->size);
    memcpy(bytes + record->size, name ?: "", name_size);

    struct msleaks_record *packed = (struct msleaks_record *)bytes;
    packed->length = (uint32_t)(words * sizeof(uint64_t));
    if (converter->untimed)
        packed->time_ns = MSLEAKS_UNKNOWN;
    return converter->sink.take(converter->sink.context, packed);
}

static struct msleaks_record header(const struct event *event, enum msleaks_kind kind, size_t size)
{
    return (struct msleaks_record){
        .size = (uint32_t)size,
        .kind = kind,
        .process = event->process ? event->process->id : 0,
        .pid = event->process ? event->process->pid : 0,
        .tid = event->record->tid,
        .time_ns = event->record->time,
    };
}

static uint64_t known_if(bool known, uint64_t value)
{
    return known ? value : MSLEAKS_UNKNOWN;
}

static int convert_missed_release(struct converter *converter, const struct event *event)
{
    const struct book *book = event->replaced->site->book;
    struct msleaks_memory out = {
        header(event, MSLEAKS_KIND_MEMORY, sizeof(out)),
        .operation = MSLEAKS_RELEASE_MISSED,
        .layer = book->layer,
        .device = book->device,
        .block = event->replaced->id,
        .address = event->record->memory.address,
        .bytes = event->replaced->size,
        .origin = event->replaced->site->stack,
    };

    out.record.tid = 0;
    return emit(converter, &out.record, NULL);
}

static int convert_memory(struct converter *converter, const struct event *event,
                          enum msleaks_operation operation)
{
    const struct memory_record *call = &event->record->memory;
    const struct block *block = event->block;
    int32_t stray_device = layer_is_host_only(call->layer) ? DEVICE_HOST : DEVICE_UNKNOWN;
    struct msleaks_memory out = {
        header(event, MSLEAKS_KIND_MEMORY, sizeof(out)),
        .operation = operation,
        .layer = call->layer,
        .device = event->book ? event->book->device : stray_device,
        .status = call->status,
        .block = block ? block->id : 0,
        .address = known_if(operation != MSLEAKS_ALLOCATE_FAILED, call->address),
        .bytes = block ? block->size : known_if(call->size, call->size),
        .origin = block ? block->site->stack : 0,
    };

    out.record.stack = call->stack;
    out.record.correlation = call->correlation;
    if (event->replaced && convert_missed_release(converter, event))
        return -1;
    return emit(converter, &out.record, dictionary_name(converter->dictionary, call->api));
}

static int convert_oom(struct converter *converter, const struct event *event)
{
    const struct oom_record *oom = &event->record->oom;
    struct msleaks_memory out = {
        header(event, MSLEAKS_KIND_MEMORY, sizeof(out)),
        .operation = MSLEAKS_OUT_OF_MEMORY,
        .layer = oom->layer,
        .device = event->book ? event->book->device : oom->device,
        .address = MSLEAKS_UNKNOWN,
        .bytes = known_if(oom->size && !oom->size_is_segment, oom->size),
    };

    out.record.stack = oom->stack;
    return emit(converter, &out.record, dictionary_name(converter->dictionary, oom->api));
}

static int convert_launch(struct converter *converter, const struct event *event)
{
    const struct launch_record *launch = &event->record->launch;
    struct msleaks_launch out = {header(event, MSLEAKS_KIND_LAUNCH, sizeof(out)), launch->stream,
                                 launch->blocks, launch->is_graph};

    out.record.correlation = launch->correlation;
    return emit(converter, &out.record, launch->name);
}

static int convert_call(struct converter *converter, const struct event *event)
{
    static const uint32_t endings[] = {[API_RETURNED] = MSLEAKS_RETURNED,
                                       [API_NEVER_RETURNED] = MSLEAKS_NEVER_RETURNED,
                                       [API_END_UNSEEN] = MSLEAKS_END_UNSEEN};
    static const uint32_t own_kinds[API_CATEGORY_COUNT] = {[API_COPY] = MSLEAKS_KIND_MEMCPY,
                                                           [API_SET] = MSLEAKS_KIND_MEMSET,
                                                           [API_COLLECTIVE] =
                                                               MSLEAKS_KIND_COMMUNICATION};
    const struct api_record *call = &event->record->api;
    const char *name = dictionary_name(converter->dictionary, call->name);
    bool returned = call->ending == API_RETURNED;
    uint64_t duration = event->record->time - call->start;
    struct msleaks_call out = {
        header(event, MSLEAKS_KIND_API, sizeof(out)),
        .ending = endings[call->ending],
        .status = call->status,
        .start_ns = call->start,
        .duration_ns = known_if(returned, duration),
        .self_ns = known_if(returned, duration - MIN(duration, call->nested_ns)),
        .parent = call->parent,
        .stream = call->stream,
        .bytes = known_if(call->bytes, call->bytes),
        .direction = call->direction,
        .is_async = call->async,
        .value = known_if(call->category == API_SET, call->value),
        .count = known_if(call->count, call->count),
        .data_type =
            known_if(call->category == API_COLLECTIVE && call->data_type != DATA_TYPE_UNKNOWN,
                     call->data_type),
    };

    out.record.stack = call->stack;
    out.record.correlation = call->correlation;
    if (emit(converter, &out.record, name))
        return -1;
    out.record.kind = own_kinds[call->category];
    return out.record.kind && !call->repeats_parent ? emit(converter, &out.record, name) : 0;
}

static int convert_mark(struct converter *converter, const struct event *event,
                        enum msleaks_phase phase)
{
    const struct mark_record *mark = &event->record->mark;
    struct msleaks_marker out = {
        header(event, MSLEAKS_KIND_MARKER, sizeof(out)), phase,
        mark->source == MARK_MSTX ? MSLEAKS_MARKER_MSTX : MSLEAKS_MARKER_TORCH, event->range.id};

    out.record.stack = mark->stack;
    return emit(converter, &out.record, mark->message);
}

static int convert_user_marker(struct converter *converter, const struct event *event)
{
    struct msleaks_marker out = {header(event, MSLEAKS_KIND_MARKER, sizeof(out)), MSLEAKS_INSTANT,
                                 MSLEAKS_MARKER_USER};

    return emit(converter, &out.record, NULL);
}

static int convert_process(struct converter *converter, const struct event *event,
                           enum msleaks_phase phase)
{
    struct msleaks_process out = {header(event, MSLEAKS_KIND_PROCESS, sizeof(out)), phase,
                                  event->process->rank};

    out.record.tid = 0;
    return emit(converter, &out.record, event->process->command);
}

static int convert_loss(struct converter *converter, const struct event *event)
{
    const struct loss_record *loss = &event->record->loss;
    struct msleaks_loss out = {header(event, MSLEAKS_KIND_LOSS, sizeof(out)),
                               MSLEAKS_LOST_IN_KERNEL, .from_ns = loss->since,
                               .count = loss->events};

    return emit(converter, &out.record, NULL);
}

static int convert_gap(struct converter *converter, const struct event *event)
{
    const struct gap_record *gap = &event->record->gap;
    struct msleaks_loss out = {header(event, MSLEAKS_KIND_LOSS, sizeof(out)), MSLEAKS_NOT_PROBED,
                               .from_ns = gap->since, .count = MSLEAKS_UNKNOWN};

    out.record.pid = gap->pid;
    return emit(converter, &out.record, dictionary_module_path(converter->dictionary, gap->module));
}

static int introduce(struct converter *converter, const struct event *event)
{
    if (!event->process || map_find(&converter->introduced, event->process->id))
        return 0;
    return map_ensure(&converter->introduced, event->process->id)
               ? convert_process(converter, event, MSLEAKS_START)
               : -1;
}

int convert_event(struct converter *converter, const struct event *event)
{
    if (introduce(converter, event))
        return -1;
    switch (event->record->kind) {
    case RECORD_ALLOC:
        return convert_memory(converter, event, MSLEAKS_ALLOCATE);
    case RECORD_FREE:
        return convert_memory(converter, event, MSLEAKS_RELEASE);
    case RECORD_ALLOC_FAILED:
        return convert_memory(converter, event, MSLEAKS_ALLOCATE_FAILED);
    case RECORD_FREE_FAILED:
        return convert_memory(converter, event, MSLEAKS_RELEASE_FAILED);
    case RECORD_OOM:
        return convert_oom(converter, event);
    case RECORD_LAUNCH:
        return convert_launch(converter, event);
    case RECORD_API_CALL:
        return convert_call(converter, event);
    case RECORD_MARK:
        return convert_mark(converter, event, MSLEAKS_INSTANT);
    case RECORD_RANGE_START:
        return convert_mark(converter, event, MSLEAKS_START);
    case RECORD_RANGE_END:
        return convert_mark(converter, event, MSLEAKS_END);
    case RECORD_MARKER:
        return convert_user_marker(converter, event);
    case RECORD_PROCESS_END:
        return event->process ? convert_process(converter, event, MSLEAKS_END) : 0;
    case RECORD_LOSS:
        return convert_loss(converter, event);
    case RECORD_GAP:
        return convert_gap(converter, event);
    default:
        return 0;
    }
}

int convert_notice(struct converter *converter, uint64_t time, const char *text)
{
    struct msleaks_record out = {sizeof(out), .kind = MSLEAKS_KIND_NOTICE, .time_ns = time};

    return emit(converter, &out, text);
}
