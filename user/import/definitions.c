#include "import/definitions.h"

#include "base/error.h"
#include "base/units.h"
#include "capture/facts.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

void definitions_init(struct definitions *definitions)
{
    *definitions = (struct definitions){.texts = MAP_OF(char *), .ids = MAP_OF(uint32_t)};
}

void definitions_free(struct definitions *definitions)
{
    array_for_each (memory, &definitions->owned)
        free(*memory);
    array_free(&definitions->owned);
    array_free(&definitions->records);
    map_clear(&definitions->texts);
    map_clear(&definitions->ids);
}

/* The copy has a zero byte after it. */
static void *keep(struct definitions *definitions, const void *bytes, size_t size)
{
    void *copy = calloc(1, size + 1);

    if (copy && !array_push(&definitions->owned, copy))
        return memcpy(copy, bytes, size);
    free(copy);
    definitions->failed = true;
    return NULL;
}

const char *define_text(struct definitions *definitions, const char *text)
{
    if (!text)
        return NULL;
    size_t length = strnlen(text, MAX_TEXT_LENGTH);
    char **kept = map_ensure(&definitions->texts, XXH3_64bits(text, length));
    if (!kept) {
        definitions->failed = true;
        return NULL;
    }
    if (!*kept)
        *kept = keep(definitions, text, length);
    return *kept;
}

/* Gives whether it is new, in which case it has taken the next id of `count`. */
static bool identify(struct definitions *definitions, uint64_t hash, uint32_t *count, uint32_t *id)
{
    uint32_t *known = map_ensure(&definitions->ids, hash);
    bool is_new = known && !*known;

    definitions->failed |= !known;
    if (is_new)
        *known = ++*count;
    *id = known ? *known : 0;
    return is_new;
}

static void add(struct definitions *definitions, struct record record)
{
    definitions->failed |= array_push(&definitions->records, record) != 0;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text ?: "", text ? strnlen(text, MAX_TEXT_LENGTH) : 0, seed);
}

uint32_t define_name(struct definitions *definitions, const char *text)
{
    uint32_t id = 0;

    if (text && *text &&
        identify(definitions, hash_text(text, RECORD_NAME), &definitions->defined.names, &id))
        add(definitions,
            (struct record){RECORD_NAME, .name = {id, define_text(definitions, text)}});
    return id;
}

static uint32_t define_module(struct definitions *definitions, const char *path)
{
    uint32_t id = 0;

    if (path && *path &&
        identify(definitions, hash_text(path, RECORD_MODULE), &definitions->defined.modules, &id))
        add(definitions,
            (struct record){RECORD_MODULE, .module = {id, define_text(definitions, path)}});
    return id;
}

uint32_t define_frame(struct definitions *definitions, const struct imported_frame *frame)
{
    uint64_t numbers[] = {frame->python, frame->address, frame->offset, frame->line};
    uint64_t hash = XXH3_64bits_withSeed(numbers, sizeof(numbers), RECORD_FRAME);
    uint32_t id;

    hash = hash_text(frame->module, hash_text(frame->function, hash_text(frame->file, hash)));
    if (!identify(definitions, hash, &definitions->defined.frames, &id))
        return id;

    const char *function = define_text(definitions, frame->function);
    const char *file = define_text(definitions, frame->file);
    if (frame->python) {
        add(definitions, (struct record){RECORD_PYTHON_FRAME,
                                         .python_frame = {id, function, file, frame->line}});
        return id;
    }
    uint32_t module = define_module(definitions, frame->module);
    add(definitions, (struct record){RECORD_FRAME, .frame = {id, module, frame->address}});
    if (function || file)
        add(definitions, (struct record){RECORD_SYMBOL, .symbol = {id, function, file, frame->line,
                                                                   .offset = frame->offset}});
    return id;
}

uint32_t define_stack(struct definitions *definitions, struct stack_record stack)
{
    size_t size = stack.depth * sizeof(*stack.frames);

    if (!size)
        return 0;
    uint64_t hash = XXH3_64bits_withSeed(stack.frames, size,
                                         pack_pair(stack.python << 1 | stack.cut, RECORD_STACK));
    if (identify(definitions, hash, &definitions->defined.stacks, &stack.id)) {
        stack.frames = keep(definitions, stack.frames, size);
        add(definitions, (struct record){RECORD_STACK, .stack = stack});
    }
    return stack.id;
}

uint32_t define_remark(struct definitions *definitions, const char *text)
{
    uint32_t frame = define_frame(definitions, &(struct imported_frame){.function = text});

    return define_stack(definitions, (struct stack_record){.depth = 1, .frames = &frame});
}

uint32_t define_size_stack(struct definitions *definitions, uint64_t size)
{
    char text[64];

    snprintf(text, sizeof(text), "(blocks of %" PRIu64 " byte%s, no stack)", size, plural(size));
    return define_remark(definitions, text);
}

static uint64_t stamp_at(uint64_t wall_ns)
{
    time_t seconds = (time_t)(wall_ns / NS_PER_SECOND);
    struct tm calendar;
    char text[32];

    strftime(text, sizeof(text), "%Y%m%d%H%M%S", localtime_r(&seconds, &calendar));
    return strtoull(text, NULL, 10);
}

int definitions_push(const struct definitions *definitions, struct start_record start,
                     const char *origin, const struct sink *sink)
{
    if (definitions->failed)
        return fail_no_memory();
    start.stamp = stamp_at(start.wall_ns);
    if (sink->push(sink->context, &(struct record){RECORD_START, .start = &start}) ||
        sink->push(sink->context, &(struct record){RECORD_FACT, .fact = {FACT_ORIGIN, origin}}))
        return -1;
    array_for_each (record, &definitions->records)
        if (sink->push(sink->context, record))
            return -1;
    return 0;
}

int push_notice(const struct sink *sink, bool hides_events, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return sink->push(sink->context,
                      &(struct record){RECORD_NOTICE, .notice = {text, hides_events}});
}
