#include "output/jsonl.h"

#include "base/text.h"
#include "output/json.h"

#include <inttypes.h>

static void put_key(FILE *out, const char *key)
{
    fputs(",\"", out);
    fputs(key, out);
    fputs("\":", out);
}

static void put_text(FILE *out, const char *key, const char *text)
{
    put_key(out, key);
    text_write_json(out, text);
}

static void put_bool(FILE *out, const char *key, bool value)
{
    put_key(out, key);
    fputs(value ? "true" : "false", out);
}

static void put_number(FILE *out, const char *key, uint64_t value)
{
    put_key(out, key);
    if (value == MSLEAKS_UNKNOWN)
        fputs("null", out);
    else
        fprintf(out, "%" PRIu64, value);
}

static void put_id(FILE *out, const char *key, uint64_t id)
{
    put_number(out, key, id ?: MSLEAKS_UNKNOWN);
}

/* Many readers would round a number this large. */
static void put_address(FILE *out, const char *key, uint64_t address)
{
    put_key(out, key);
    if (address == MSLEAKS_UNKNOWN)
        fputs("null", out);
    else
        fprintf(out, "\"0x%" PRIx64 "\"", address);
}

static const char *const phases[] = {
    [MSLEAKS_INSTANT] = "instant", [MSLEAKS_START] = "start", [MSLEAKS_END] = "end"};

static void put_memory(FILE *out, const struct msleaks_record *record)
{
    static const char *const operations[] = {
        [MSLEAKS_ALLOCATE] = "allocate",
        [MSLEAKS_RELEASE] = "release",
        [MSLEAKS_RESTORE] = "restore",
        [MSLEAKS_RELEASE_MISSED] = "release_missed",
        [MSLEAKS_ALLOCATE_FAILED] = "allocate_failed",
        [MSLEAKS_RELEASE_FAILED] = "release_failed",
        [MSLEAKS_OUT_OF_MEMORY] = "out_of_memory",
    };
    const struct msleaks_memory *memory = (const void *)record;

    put_text(out, "operation", operations[memory->operation]);
    put_text(out, "layer", layer_name(memory->layer));
    if (memory->device < 0)
        put_text(out, "device", memory->device == MSLEAKS_DEVICE_HOST ? "host" : NULL);
    else
        put_number(out, "device", (uint64_t)memory->device);
    put_id(out, "block", memory->block);
    put_address(out, "address", memory->address);
    put_number(out, "bytes", memory->bytes);
    put_id(out, "origin", memory->origin);
    put_id(out, "status", memory->status);
}

static void put_launch(FILE *out, const struct msleaks_record *record)
{
    const struct msleaks_launch *launch = (const void *)record;

    put_address(out, "stream", launch->stream);
    put_id(out, "blocks", launch->blocks);
    put_bool(out, "graph", launch->is_graph);
}

static void put_call(FILE *out, const struct msleaks_record *record)
{
    static const char *const endings[] = {[MSLEAKS_RETURNED] = "returned",
                                          [MSLEAKS_NEVER_RETURNED] = "never_returned",
                                          [MSLEAKS_END_UNSEEN] = "unseen"};
    static const char *const directions[] = {[MSLEAKS_HOST_TO_HOST] = "host_to_host",
                                             [MSLEAKS_HOST_TO_DEVICE] = "host_to_device",
                                             [MSLEAKS_DEVICE_TO_HOST] = "device_to_host",
                                             [MSLEAKS_DEVICE_TO_DEVICE] = "device_to_device"};
    const struct msleaks_call *call = (const void *)record;

    put_text(out, "ending", endings[call->ending]);
    put_number(out, "status", call->ending == MSLEAKS_RETURNED ? call->status : MSLEAKS_UNKNOWN);
    put_number(out, "start_ns", call->start_ns);
    put_number(out, "duration_ns", call->duration_ns);
    put_number(out, "self_ns", call->self_ns);
    put_id(out, "parent", call->parent);
    put_address(out, "stream", call->stream);
    if (record->kind == MSLEAKS_KIND_COMMUNICATION) {
        put_number(out, "count", call->count);
        put_number(out, "data_type", call->data_type);
        return;
    }
    put_number(out, "bytes", call->bytes);
    if (record->kind != MSLEAKS_KIND_API)
        put_bool(out, "async", call->is_async);
    if (record->kind == MSLEAKS_KIND_MEMCPY)
        put_text(out, "direction", directions[call->direction]);
    if (record->kind == MSLEAKS_KIND_MEMSET)
        put_number(out, "value", call->value);
}

static void put_marker(FILE *out, const struct msleaks_record *record)
{
    static const char *const sources[] = {[MSLEAKS_MARKER_MSTX] = "mstx",
                                          [MSLEAKS_MARKER_TORCH] = "torch",
                                          [MSLEAKS_MARKER_USER] = "user"};
    const struct msleaks_marker *marker = (const void *)record;

    put_text(out, "phase", phases[marker->phase]);
    put_text(out, "source", sources[marker->source]);
    put_id(out, "range", marker->range);
}

static void put_process(FILE *out, const struct msleaks_record *record)
{
    const struct msleaks_process *process = (const void *)record;

    put_text(out, "phase", phases[process->phase]);
    put_number(out, "rank", process->rank < 0 ? MSLEAKS_UNKNOWN : (uint64_t)process->rank);
}

static void put_loss(FILE *out, const struct msleaks_record *record)
{
    static const char *const causes[] = {[MSLEAKS_LOST_IN_KERNEL] = "kernel",
                                         [MSLEAKS_DROPPED] = "dropped",
                                         [MSLEAKS_NOT_PROBED] = "not_probed"};
    const struct msleaks_loss *loss = (const void *)record;

    put_text(out, "cause", causes[loss->cause]);
    put_number(out, "from_ns", loss->from_ns);
    put_number(out, "count", loss->count);
}

static const struct {
    const char *name;
    void (*put)(FILE *out, const struct msleaks_record *record);
} kinds[KIND_LIMIT] = {
    [MSLEAKS_KIND_MEMORY] = {"memory", put_memory},
    [MSLEAKS_KIND_LAUNCH] = {"launch", put_launch},
    [MSLEAKS_KIND_API] = {"api", put_call},
    [MSLEAKS_KIND_MEMCPY] = {"memcpy", put_call},
    [MSLEAKS_KIND_MEMSET] = {"memset", put_call},
    [MSLEAKS_KIND_MARKER] = {"marker", put_marker},
    [MSLEAKS_KIND_COMMUNICATION] = {"communication", put_call},
    [MSLEAKS_KIND_PROCESS] = {"process", put_process},
    [MSLEAKS_KIND_LOSS] = {"loss", put_loss},
    [MSLEAKS_KIND_NOTICE] = {"notice"},
};

static void write_stack(FILE *out, uint32_t id, const struct msleaks_stack *stack)
{
    fprintf(out, "{\"kind\":\"stack\",\"id\":%" PRIu32, id);
    put_bool(out, "cut", stack->is_cut);
    fputs(",\"frames\":[", out);
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct msleaks_frame *frame = stack->frames[i];

        fputs(i ? ",{\"function\":" : "{\"function\":", out);
        text_write_json(out, frame->function);
        put_text(out, "file", frame->file);
        put_id(out, "line", frame->line);
        put_text(out, "module", frame->module);
        put_address(out, "address", frame->address);
        put_bool(out, "python", frame->is_python);
        put_bool(out, "inlined", frame->is_inlined);
        putc('}', out);
    }
    fputs("]}\n", out);
}

/* Names are only ever added, so their number tells whether there is news. */
static int define_stack(const struct jsonl *jsonl, uint32_t id, uint64_t *known)
{
    struct msleaks_stack *stack = jsonl->describe(jsonl->source, id);
    uint64_t known_now = 1;

    if (!stack)
        return -1;
    for (uint32_t i = 0; i < stack->depth; i++)
        known_now += 1 + (stack->frames[i]->function || stack->frames[i]->file);
    if (known_now != *known)
        write_stack(jsonl->out, id, stack);
    *known = known_now;
    free(stack);
    return 0;
}

int jsonl_refresh_stacks(struct jsonl *jsonl)
{
    uint64_t *known;

    map_for_each (known, &jsonl->defined)
        if (define_stack(jsonl, (uint32_t)map_key_of(known), known))
            return -1;
    return 0;
}

static int introduce_stack(struct jsonl *jsonl, uint32_t id)
{
    if (!id || map_find(&jsonl->defined, id))
        return 0;
    uint64_t *known = map_ensure(&jsonl->defined, id);
    return known ? define_stack(jsonl, id, known) : -1;
}

int jsonl_write_record(struct jsonl *jsonl, const struct msleaks_record *record)
{
    FILE *out = jsonl->out;

    if (introduce_stack(jsonl, record->stack) ||
        (record->kind == MSLEAKS_KIND_MEMORY &&
         introduce_stack(jsonl, ((const struct msleaks_memory *)record)->origin)))
        return -1;
    fprintf(out, "{\"kind\":\"%s\"", kinds[record->kind].name);
    put_number(out, "time_ns", record->time_ns);
    put_id(out, "process", record->process);
    put_id(out, "pid", record->pid);
    put_id(out, "tid", record->tid);
    put_text(out, "name", msleaks_record_name(record));
    put_id(out, "correlation", record->correlation);
    put_id(out, "stack", record->stack);
    if (kinds[record->kind].put)
        kinds[record->kind].put(out, record);
    fputs("}\n", out);
    return 0;
}

void jsonl_begin(struct jsonl *jsonl, const struct msleaks_status *status)
{
    uint64_t start = status->start_unix_ns;

    jsonl->defined = MAP_OF(uint64_t);
    fprintf(jsonl->out, "{\"kind\":\"start\",\"schema\":%d", SCHEMA_VERSION);
    /* In nanoseconds it would not fit a double. */
    put_number(jsonl->out, "unix_us", start == MSLEAKS_UNKNOWN ? start : start / 1000);
    fputs("}\n", jsonl->out);
}

void jsonl_end(const struct jsonl *jsonl, const struct msleaks_status *status)
{
    fputs("{\"kind\":\"end\"", jsonl->out);
    put_bool(jsonl->out, "complete", status->complete);
    put_number(jsonl->out, "lost", status->lost);
    put_number(jsonl->out, "dropped", status->dropped);
    fputs("}\n", jsonl->out);
}

void jsonl_free(struct jsonl *jsonl)
{
    map_clear(&jsonl->defined);
}
