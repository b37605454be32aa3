/* A gzipped profile.proto. Each layer has sample types of its own, so that none is added to
 * another. */
#include "analysis/main_layer.h"
#include "analysis/site_line.h"
#include "base/error.h"
#include "base/text.h"
#include "output/export_job.h"
#include "output/protobuf.h"
#include "output/screen.h"

#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

/* Field numbers. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT = 2
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT = 2
};
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4
};

static const struct {
    const char *name, *unit;
} measures[] = {
    {"alloc_objects", "count"},
    {"alloc_space", "bytes"},
    {"inuse_objects", "count"},
    {"inuse_space", "bytes"},
};

struct profile {
    const struct summary *summary;
    struct message message;
    struct map strings, functions; /* 1 + their index, and their id, by a hash */
    enum layer layers[LAYER_COUNT];
    size_t layer_count;
    uint64_t location_count;
};

static uint64_t string_index(struct profile *profile, const char *text)
{
    uint64_t *known = map_ensure(&profile->strings, XXH3_64bits(text, strlen(text)));

    if (known && *known)
        return *known - 1;
    char *valid = known ? text_copy_valid(text) : NULL;
    if (!valid) {
        profile->message.failed = true;
        return 0;
    }
    message_put_bytes(&profile->message, PROFILE_STRING, valid, strlen(valid));
    free(valid);
    *known = profile->strings.count;
    return *known - 1;
}

static uint64_t function_id(struct profile *profile, const char *name, const char *file)
{
    uint64_t name_index = string_index(profile, name), file_index = string_index(profile, file);
    uint64_t *id = map_ensure(&profile->functions, pack_pair(name_index, file_index));
    struct message function = {0};

    profile->message.failed |= !id;
    if (!id || *id)
        return id ? *id : 0;
    *id = profile->functions.count;
    message_put_number(&function, FUNCTION_ID, *id);
    message_put_number(&function, FUNCTION_NAME, name_index);
    message_put_number(&function, FUNCTION_FILE, file_index);
    message_put_nested(&profile->message, PROFILE_FUNCTION, &function);
    return *id;
}

static void put_line(struct profile *profile, struct message *location, const char *name,
                     const struct symbol *symbol)
{
    struct message line = {0};

    message_put_number(&line, LINE_FUNCTION, function_id(profile, name, symbol->file ?: ""));
    message_put_number(&line, LINE_NUMBER, symbol->line);
    message_put_nested(location, LOCATION_LINE, &line);
}

/* A frame's id is its location's. */
static void put_frame(struct profile *profile, const struct frame *frame)
{
    static const struct symbol unnamed;
    struct place_text place = place_describe(&(struct place){frame, &unnamed});
    struct message location = {0};

    message_put_number(&location, LOCATION_ID, ++profile->location_count);
    message_put_number(&location, LOCATION_MAPPING, frame->module);
    message_put_number(&location, LOCATION_ADDRESS, frame->address);
    array_for_each (symbol, &frame->symbols)
        put_line(profile, &location, symbol->function ?: place.text, symbol);
    if (!frame->symbols.count)
        put_line(profile, &location, place.text, &unnamed);
    message_put_nested(&profile->message, PROFILE_LOCATION, &location);
}

static uint64_t put_stand_in_frame(struct profile *profile, const char *name)
{
    struct message location = {0};

    message_put_number(&location, LOCATION_ID, ++profile->location_count);
    put_line(profile, &location, name, &(struct symbol){0});
    message_put_nested(&profile->message, PROFILE_LOCATION, &location);
    return profile->location_count;
}

static void put_mappings(struct profile *profile)
{
    const struct dictionary *dictionary = &profile->summary->dictionary;

    for (size_t i = 0; i < dictionary->module_paths.count; i++) {
        struct message mapping = {0};

        message_put_number(&mapping, MAPPING_ID, i + 1);
        message_put_number(&mapping, MAPPING_LIMIT, INT64_MAX);
        message_put_number(&mapping, MAPPING_FILE,
                           string_index(profile, dictionary->module_paths.items[i]));
        message_put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
        message_put_nested(&profile->message, PROFILE_MAPPING, &mapping);
    }
}

static void put_label(struct profile *profile, struct message *sample, const char *key,
                      const char *text)
{
    struct message label = {0};

    message_put_number(&label, LABEL_KEY, string_index(profile, key));
    message_put_number(&label, LABEL_TEXT, string_index(profile, text));
    message_put_nested(sample, SAMPLE_LABEL, &label);
}

static void put_sample(struct profile *profile, const struct listed_site *listed)
{
    const struct site *site = listed->site;
    const struct stack *stack = dictionary_stack(&profile->summary->dictionary, site->stack);
    struct site_figures shown = site_estimate(site);
    const uint64_t figures[] = {shown.allocations, shown.allocated_bytes, shown.live_blocks,
                                shown.live_bytes};
    struct message sample = {0}, locations = {0}, values = {0};
    char text[24];

    for (uint32_t i = 0; i < stack->depth; i++)
        message_put_item(&locations, stack->frames[i]);
    if (!stack->depth)
        message_put_item(&locations,
                         put_stand_in_frame(profile, site_line(profile->summary, site).text));
    for (size_t i = 0; i < profile->layer_count; i++)
        for (size_t j = 0; j < COUNT_OF(figures); j++)
            message_put_item(&values, profile->layers[i] == site->book->layer ? figures[j] : 0);
    message_put_nested(&sample, SAMPLE_LOCATIONS, &locations);
    message_put_nested(&sample, SAMPLE_VALUES, &values);
    put_label(profile, &sample, "device", label_device(site->book->device).text);
    snprintf(text, sizeof(text), "%" PRIu32, site->book->process->pid);
    put_label(profile, &sample, "pid", text);
    if (site->book->process->host)
        put_label(profile, &sample, "host", site->book->process->host);
    snprintf(text, sizeof(text), "%016" PRIx64, listed->id);
    put_label(profile, &sample, "site", text);
    if (site_is_estimated(site))
        put_label(profile, &sample, "estimated", "true");
    message_put_nested(&profile->message, PROFILE_SAMPLE, &sample);
}

static void put_sample_types(struct profile *profile, enum layer layer)
{
    bool is_main = !profile->layer_count;

    profile->layers[profile->layer_count++] = layer;
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        struct message type = {0};
        char name[64];

        snprintf(name, sizeof(name), "%s%s%s", is_main ? "" : layer_name(layer), is_main ? "" : "_",
                 measures[i].name);
        message_put_number(&type, TYPE_NAME, string_index(profile, name));
        message_put_number(&type, TYPE_UNIT, string_index(profile, measures[i].unit));
        message_put_nested(&profile->message, PROFILE_SAMPLE_TYPE, &type);
    }
}

static void put_header(struct profile *profile)
{
    const struct summary *summary = profile->summary;
    struct message *message = &profile->message;
    enum layer first = main_layer(summary, NULL);
    unsigned done = 1U << first;
    char comment[192];

    string_index(profile, "");
    put_sample_types(profile, first);
    array_for_each (book, &summary->books) {
        if (!(done & 1U << (*book)->layer))
            put_sample_types(profile, (*book)->layer);
        done |= 1U << (*book)->layer;
    }
    snprintf(comment, sizeof(comment), "Sample types without a prefix are of layer %s.%s%s",
             layer_name(first), summary_is_complete(summary) ? "" : " The capture is incomplete.",
             summary->sample_bytes ? " Stacks were sampled, so the values are estimates." : "");
    message_put_number(message, PROFILE_COMMENT, string_index(profile, comment));
    message_put_number(message, PROFILE_DEFAULT_TYPE, string_index(profile, "inuse_space"));
    message_put_number(message, PROFILE_TIME, summary->start.wall_ns);
    message_put_number(message, PROFILE_DURATION, summary->duration_ns);
}

static int write_gzipped(struct export_job *job, const struct message *message)
{
    FILE *out = export_open(job, "profile");

    if (!out)
        return -1;
    gzFile zipped = gzdopen(dup(fileno(out)), "wb");
    if (!zipped)
        return export_fail_to_write(job);
    size_t written = gzfwrite(message->bytes.items, 1, message->bytes.count, zipped);
    return gzclose(zipped) != Z_OK || written != message->bytes.count ? export_fail_to_write(job)
                                                                      : 0;
}

int pprof_write(struct export_job *job)
{
    const struct summary *summary = job->request->summary;
    struct profile profile = {summary, .strings = MAP_OF(uint64_t), .functions = MAP_OF(uint64_t)};

    put_header(&profile);
    put_mappings(&profile);
    array_for_each (frame, &summary->dictionary.frames)
        put_frame(&profile, frame);
    array_for_each (listed, &summary->sites)
        if (!listed->site->unsampled)
            put_sample(&profile, listed);
    int status = profile.message.failed ? fail_no_memory() : write_gzipped(job, &profile.message);
    array_free(&profile.message.bytes);
    map_clear(&profile.strings);
    map_clear(&profile.functions);
    return status;
}
