/* What is diagnosed, and when the exit status says so. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

static int read_gate(struct options *options, const char *text)
{
    for (enum gate_kind kind = 0; kind < GATE_MAX_PEAK; kind++) {
        if (!strcmp(text, gate_name(kind))) {
            options->diagnosis.fail_on |= 1U << kind;
            return 0;
        }
    }
    return fail("leak, oom or loss");
}

static int read_layer_before(const char *text, const char *end, enum layer *layer)
{
    char name[32];

    snprintf(name, sizeof(name), "%.*s", (int)(end - text), text);
    if (!layer_by_name(name, layer))
        return 0;
    fail("a LAYER among %s", layer_name(0));
    for (enum layer known = 1; known < LAYER_COUNT; known++)
        fail("%s, %s", error_message(), layer_name(known));
    return -1;
}

static int read_peak_limit(struct options *options, const char *text)
{
    const char *equals = strchr(text, '=');
    struct peak_limit limit = {.has_layer = equals};

    if (equals && read_layer_before(text, equals, &limit.layer))
        return -1;
    if (parse_bytes(equals ? equals + 1 : text, &limit.bytes))
        return fail("[LAYER=]SIZE, such as 40G or pta=32G");
    return array_push(&options->diagnosis.peak_limits, limit);
}

static int read_suppressions(struct options *options, const char *text)
{
    return suppressions_read(&options->diagnosis.suppressions, text);
}

static int read_capacity(struct options *options, const char *text)
{
    if (parse_bytes(text, &options->diagnosis.capacity) || !options->diagnosis.capacity)
        return fail("a size above 0, such as 64G");
    return 0;
}

const struct option_row diagnosis_options[] = {
    {"fail-on", 0, REPORTERS, "LIST", "exit with 3 on any of leak, oom, loss", LIST(read_gate)},
    {"max-peak", 0, REPORTERS, "[LAYER=]SIZE", "exit with 3 if a book's peak is higher",
     LIST(read_peak_limit)},
    {"suppress", 0, REPORTERS | COMMAND_EXPORT, "FILE", "accept the sites that FILE names",
     read_suppressions},
    {"capacity", 0, REPORTERS | COMMAND_EXPORT, "SIZE",
     "each device's memory, to say when a leak fills it", read_capacity},
    {0},
};
