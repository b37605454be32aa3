#include "analysis/python_sighting.h"

void python_watch_init(struct python_watch *watch, const struct dictionary *dictionary,
                       const char *function)
{
    *watch = (struct python_watch){dictionary, function, MAP_OF(struct sighting)};
}

void python_watch_free(struct python_watch *watch)
{
    map_clear(&watch->sightings);
}

static bool ends_with_name(const char *qualified, const char *name)
{
    size_t whole = strlen(qualified), tail = strlen(name);

    return whole >= tail && !strcmp(qualified + whole - tail, name) &&
           (whole == tail || qualified[whole - tail - 1] == '.');
}

static bool is_watched(const struct python_watch *watch, const struct frame *frame)
{
    const char *function = frame->python ? frame->symbols.items[0].function : NULL;

    return function && ends_with_name(function, watch->function);
}

static struct sighting examine(const struct python_watch *watch, const struct stack *stack)
{
    bool is_whole = stack->python == PYTHON_WHOLE || stack->python == PYTHON_ABSENT;
    struct sighting sighting = {is_whole ? OUTSIDE_FUNCTION : WHEREABOUTS_UNKNOWN};

    for (uint32_t i = stack->depth; i--;) {
        const struct frame *frame = dictionary_frame(watch->dictionary, stack->frames[i]);

        if (sighting.where != INSIDE_FUNCTION && is_watched(watch, frame)) {
            sighting.where = INSIDE_FUNCTION;
            sighting.line = frame->symbols.items[0].line;
        }
        if (sighting.where == INSIDE_FUNCTION)
            sighting.spot = frame_hash(frame, sighting.spot);
        else if (frame->python && is_whole)
            sighting.callers = frame_hash(frame, sighting.callers);
    }
    return sighting;
}

static uint32_t stack_of(const struct record *record)
{
    switch (record->kind) {
    case RECORD_ALLOC:
    case RECORD_ALLOC_FAILED:
        return record->memory.stack;
    case RECORD_RANGE_START:
        return record->mark.stack;
    case RECORD_PYTHON_SAMPLE:
        return record->sampled_stack;
    default:
        return 0;
    }
}

int python_watch_sight(struct python_watch *watch, const struct record *record,
                       struct sighting *sighting)
{
    uint32_t stack = stack_of(record);
    size_t known = watch->sightings.count;

    if (!stack) {
        bool left_python = record->kind == RECORD_PYTHON_SAMPLE;

        *sighting = (struct sighting){left_python ? OUTSIDE_FUNCTION : WHEREABOUTS_UNKNOWN};
        return 0;
    }
    struct sighting *kept = map_ensure(&watch->sightings, stack);
    if (!kept)
        return -1;
    if (watch->sightings.count > known)
        *kept = examine(watch, dictionary_stack(watch->dictionary, stack));
    *sighting = *kept;
    return 0;
}
