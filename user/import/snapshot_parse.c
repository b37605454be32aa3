/* The schema of a snapshot: its segments, blocks, history and frames. */
#include "base/error.h"
#include "base/expansion.h"
#include "import/snapshot_state.h"

#include <fnmatch.h>

#define MAX_TIME_US ((UINT64_C(1) << 62) / 1000)
/* For each of the pickle's values. Frames can share a name, which each is then stored with. */
#define FRAME_TEXT_EXPANSION 1024

struct parser {
    struct snapshot *snapshot;
    const struct pickle *pickle;
    struct map ids; /* of frames and stacks, by their value, since the memo repeats them */
    ARRAY(uint32_t) frames;
    uint64_t frame_text;
    size_t budget; /* a real block or entry is a value of its own, so there cannot be more */
};

struct known_frame {
    uint32_t id;
    bool python;
};

static const struct {
    const char *name;
    enum trace_action action;
    bool is_expandable;
} actions[] = {
    {"alloc", TRACE_ALLOC},
    {"free_requested", TRACE_FREE_REQUESTED},
    {"free_completed", TRACE_FREE_COMPLETED},
    {"free", TRACE_FREE_COMPLETED},
    {"segment_alloc", TRACE_SEGMENT_ADD},
    {"segment_free", TRACE_SEGMENT_DROP},
    {"segment_map", TRACE_SEGMENT_ADD, true},
    {"segment_unmap", TRACE_SEGMENT_DROP, true},
    {"oom", TRACE_OOM},
};

static int fail_schema(const struct parser *parser, const char *fault, const char *detail)
{
    return fail(
        "%s is not a PyTorch memory snapshot: %s%s; give a file that _dump_snapshot() wrote",
        parser->snapshot->path, fault, detail);
}

static int spend(struct parser *parser)
{
    return parser->budget-- ? 0 : fail_schema(parser, "it repeats its entries", "");
}

static int need_integer(const struct parser *parser, pickle_ref dict, const char *key,
                        uint64_t *value)
{
    if (pickle_get_integer(parser->pickle, dict, key, value) && *value <= INT64_MAX)
        return 0;
    return fail_schema(parser, "an entry has no valid ", key);
}

static bool is_unknown(const char *text)
{
    return !text || !*text || !strcmp(text, "??");
}

/* Both kinds are in one list, and only the file tells them apart. */
static struct known_frame read_frame(struct parser *parser, pickle_ref value)
{
    const char *function = pickle_get_text(parser->pickle, value, "name");
    const char *file = pickle_get_text(parser->pickle, value, "filename");
    struct imported_frame frame = {.function = is_unknown(function) ? NULL : function};
    const char *extension = is_unknown(file) ? NULL : strrchr(file, '.');
    uint64_t line = 0;

    pickle_get_integer(parser->pickle, value, "line", &line);
    parser->frame_text += strlen(function ?: "") + strlen(file ?: "");
    frame.line = line <= UINT32_MAX ? (uint32_t)line : 0;
    if (!is_unknown(file) && (!strcmp(extension ?: "", ".so") || strstr(file, ".so.")))
        frame.module = file;
    else if (!is_unknown(file))
        frame.file = file;
    frame.python = frame.file && fnmatch(".@(c|cc|cpp|cxx|cu|cuh|h|hpp|inc|inl|tcc|S)",
                                         extension ?: "", FNM_EXTMATCH);
    return (struct known_frame){define_frame(&parser->snapshot->definitions, &frame), frame.python};
}

static int define_list(struct parser *parser, const struct pickle_value *list, uint32_t *id)
{
    struct snapshot *snapshot = parser->snapshot;
    uint32_t depth = MIN(list->count, MAX_STACK_DEPTH), python_depth = 0;

    parser->frames.count = 0;
    for (uint32_t i = 0; i < depth; i++) {
        struct known_frame *frame = map_ensure(&parser->ids, pack_pair(1, list->items[i]));

        if (frame && !frame->id)
            *frame = read_frame(parser, list->items[i]);
        if (!frame || array_push(&parser->frames, frame->id))
            return -1;
        if (parser->frame_text >
            expansion_limit(parser->pickle->values.count, FRAME_TEXT_EXPANSION))
            return fail_schema(parser, "its frames repeat names that are too long", "");
        python_depth += frame->python;
    }
    snapshot->python_depth = MAX(snapshot->python_depth, python_depth);
    snapshot->c_depth = MAX(snapshot->c_depth, depth - python_depth);
    *id = define_stack(&snapshot->definitions,
                       (struct stack_record){.cut = depth < list->count,
                                             depth,
                                             parser->frames.items,
                                             python_depth ? PYTHON_WHOLE : PYTHON_UNKNOWN});
    return 0;
}

static int read_stack(struct parser *parser, pickle_ref holder, uint32_t *id)
{
    pickle_ref frames = pickle_get(parser->pickle, holder, "frames");
    struct known_frame *known = map_find(&parser->ids, frames);

    if (known) {
        *id = known->id;
        return 0;
    }
    if (define_list(parser, pickle_items(parser->pickle, frames), id) ||
        !(known = map_ensure(&parser->ids, frames)))
        return -1;
    known->id = *id;
    return 0;
}

/* Before PyTorch 2.1 a block has no address, and keeps its frames in a list called history. */
static int read_block(struct parser *parser, pickle_ref value, struct snapshot_block *block,
                      bool *is_held)
{
    const struct pickle *pickle = parser->pickle;
    const struct pickle_value *history = pickle_items(pickle, pickle_get(pickle, value, "history"));
    const char *state = pickle_get_text(pickle, value, "state");

    if (spend(parser) || need_integer(parser, value, "size", &block->size))
        return -1;
    if (!state || (strcmp(state, "inactive") && strncmp(state, "active_", strlen("active_"))))
        return fail_schema(parser, "a block has no known state", "");
    *is_held = strcmp(state, "inactive");
    block->is_freed = strcmp(state, "active_allocated");
    pickle_get_integer(pickle, value, "address", &block->address);
    pickle_get_integer(pickle, value, "requested_size", &block->requested);
    return *is_held ? read_stack(parser, history->count ? history->items[0] : value, &block->stack)
                    : 0;
}

static int read_blocks(struct parser *parser, pickle_ref segment, struct span span,
                       struct snapshot_device *device)
{
    const struct pickle_value *blocks =
        pickle_items(parser->pickle, pickle_get(parser->pickle, segment, "blocks"));
    uint64_t next = span.address, end = span.address + span.size, stream = 0;

    pickle_get_integer(parser->pickle, segment, "stream", &stream);
    for (uint32_t i = 0; i < blocks->count; i++) {
        struct snapshot_block block = {next, .stream = stream};
        bool is_held = false;

        if (read_block(parser, blocks->items[i], &block, &is_held))
            return -1;
        if (block.address < next || block.address > end || block.size > end - block.address)
            return fail_schema(parser, "a block is outside its segment, or overlaps another", "");
        next = block.address + block.size;
        if (is_held && block.size && array_push(&device->blocks, block))
            return -1;
    }
    return 0;
}

static int read_segment(struct parser *parser, pickle_ref segment)
{
    uint64_t number = 0, is_expandable = 0;
    struct span_change change;
    struct span span;

    if (need_integer(parser, segment, "address", &span.address) ||
        need_integer(parser, segment, "total_size", &span.size) ||
        (pickle_get(parser->pickle, segment, "device") &&
         need_integer(parser, segment, "device", &number)))
        return -1;
    if (number >= MAX_DEVICES)
        return fail_schema(parser, "an entry has no valid ", "device");
    pickle_get_integer(parser->pickle, segment, "is_expandable", &is_expandable);
    span.is_expandable = is_expandable;

    struct snapshot_device *device = &parser->snapshot->devices[number];
    int added = spans_add(&device->segments, span, &change);
    if (added <= 0)
        return added ?: fail_schema(parser, "a segment is empty, or overlaps another", "");
    return read_blocks(parser, segment, span, device);
}

static int read_entry(struct parser *parser, pickle_ref value, struct snapshot_device *device)
{
    const char *name = pickle_get_text(parser->pickle, value, "action") ?: "";
    size_t index = 0;

    while (index < COUNT_OF(actions) && strcmp(name, actions[index].name))
        index++;
    if (index == COUNT_OF(actions)) {
        parser->snapshot->unknown_entries += strcmp(name, "snapshot") != 0;
        return 0;
    }

    struct trace_entry entry = {actions[index].action, actions[index].is_expandable};
    struct snapshot_block *block = &entry.block;
    if ((entry.action != TRACE_OOM && need_integer(parser, value, "addr", &block->address)) ||
        need_integer(parser, value, "size", &block->size) ||
        read_stack(parser, value, &block->stack))
        return -1;
    pickle_get_integer(parser->pickle, value, "stream", &block->stream);
    pickle_get_integer(parser->pickle, value, "time_us", &entry.time);
    entry.time = entry.time <= MAX_TIME_US ? entry.time * 1000 : 0;
    if (entry.action == TRACE_ALLOC && !block->stack)
        block->stack = define_size_stack(&parser->snapshot->definitions, block->size);
    return array_push(&device->trace, entry);
}

static int read_root(struct parser *parser)
{
    const struct pickle *pickle = parser->pickle;
    /* memory_snapshot() gives the list of segments alone. */
    pickle_ref segment_list = pickle_get(pickle, pickle->root, "segments") ?: pickle->root;
    const struct pickle_value *segments = pickle_items(pickle, segment_list);
    const struct pickle_value *traces =
        pickle_items(pickle, pickle_get(pickle, pickle->root, "device_traces"));

    if (segments->type != PICKLE_LIST)
        return fail_schema(parser, "it has no list of segments", "");
    if (traces->count > MAX_DEVICES)
        return fail_schema(parser, "it has too many devices", "");
    for (uint32_t i = 0; i < segments->count; i++)
        if (read_segment(parser, segments->items[i]))
            return -1;
    for (uint32_t device = 0; device < traces->count; device++) {
        const struct pickle_value *trace = pickle_items(pickle, traces->items[device]);

        for (uint32_t i = 0; i < trace->count; i++)
            if (spend(parser) ||
                read_entry(parser, trace->items[i], &parser->snapshot->devices[device]))
                return -1;
    }
    return 0;
}

int snapshot_parse(struct snapshot *snapshot, const struct pickle *pickle)
{
    struct parser parser = {snapshot, pickle, MAP_OF(struct known_frame),
                            .budget = pickle->values.count};
    int result = read_root(&parser);

    map_clear(&parser.ids);
    array_free(&parser.frames);
    return result;
}
