/* msLeaks's spellings. docs/from-msleaks.md lists them, and the help does not. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

#define ROWS_OF_LAUNCHES (ROWS_OF_OPERATORS | ROWS_OF_KERNELS)

static int read_as(const char *name, struct options *options, const char *text)
{
    size_t index = 0;

    while (strcmp(option_row_at(index)->name, name) != 0)
        index++;
    return option_row_at(index)->read(options, text);
}

static int read_output_path(struct options *options, const char *text)
{
    return read_as("output", options, text);
}

static int read_data_format(struct options *options, const char *text)
{
    return read_as("format", options, text);
}

/* The text is the command line's own, and so can be cut where it lies. */
static int read_inputs(struct options *options, const char *text)
{
    for (char *rest = (char *)text, *path; (path = strsep(&rest, ","));)
        if (array_push(&options->inputs, path))
            return -1;
    return 0;
}

static int read_level(struct options *options, const char *text)
{
    options->vendor.levels_given = true;
    if (!strcmp(text, "op") || !strcmp(text, "0"))
        options->vendor.rows_by_levels |= ROWS_OF_OPERATORS;
    else if (!strcmp(text, "kernel") || !strcmp(text, "1"))
        options->vendor.rows_by_levels |= ROWS_OF_KERNELS;
    else
        return fail("op or kernel");
    return 0;
}

static int read_event(struct options *options, const char *text)
{
    struct vendor_choices *vendor = &options->vendor;

    vendor->events_given = true;
    if (!strcmp(text, "alloc") || !strcmp(text, "free")) {
        vendor->rows_by_events |= ROWS_OF_BLOCKS;
    } else if (!strcmp(text, "launch")) {
        vendor->rows_by_events |= ROWS_OF_LAUNCHES;
    } else if (!strcmp(text, "access")) {
        vendor->rows_by_events |= ROWS_OF_ACCESSES;
        options->record.accesses = true;
    } else if (!strcmp(text, "traceback")) {
        options->python_trace = true;
    } else if (strcmp(text, "none") != 0) {
        return fail("alloc, free, launch, access, traceback or none");
    }
    return 0;
}

unsigned vendor_rows_left_out(const struct vendor_choices *choices)
{
    return (choices->events_given ? ~choices->rows_by_events : 0) |
           (choices->levels_given ? ROWS_OF_LAUNCHES & ~choices->rows_by_levels : 0);
}

static unsigned view_bit(const char *name)
{
    return 1U << (view_by_name(name) - views);
}

static int read_analysis(struct options *options, const char *text)
{
    unsigned *analyses = &options->vendor.analyses;
    uint64_t count;

    if (!strcmp(text, "leaks")) {
        *analyses |= view_bit("step-leaks") | view_bit("fluctuation");
    } else if (!strcmp(text, "decompose")) {
        *analyses |= view_bit("owners");
    } else if (!strcmp(text, "inefficient")) {
        *analyses |= view_bit("inefficient");
        options->record.accesses = true;
    } else if (!strcmp(text, "oom")) {
        *analyses |= view_bit("oom");
    } else if (!strncmp(text, "oom:", 4) && !parse_integer(text + 4, 1000, &count) && count) {
        *analyses |= view_bit("oom");
        options->showing.top = (unsigned)count;
    } else if (*text && strcmp(text, "none") != 0) {
        return fail("leaks, decompose, inefficient, oom[:K] or none");
    }
    return 0;
}

static int read_log_level(struct options *options, const char *text)
{
    static const char *const levels[] = {"info", "warn", "warning", "error"};

    (void)options;
    if (!strcmp(text, "debug"))
        return setenv("MSLEAKS_LIBBPF_LOG", "1", true) ? fail_no_memory() : 0;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (!strcmp(text, levels[i]))
            return 0;
    return fail("debug, info, warn or error");
}

static int read_collect_mode(struct options *options, const char *text)
{
    (void)options;
    return strcmp(text, "immediate") != 0
               ? fail("immediate. Deferred collection needs msLeaks's module inside the job; "
                      "attach with -p when you want to begin")
               : 0;
}

const struct option_row vendor_options[] = {
    {"output-path", 0, WRITERS, "DIR", NULL, read_output_path},
    {"data-format", 0, WRITERS, "LIST", NULL, LIST(read_data_format)},
    {"compare", 0, COMMAND_COMPARE, NULL, NULL, SWITCH(vendor.compare)},
    {"input", 0, READERS, "LIST", NULL, read_inputs},
    {"input-path", 'i', READERS, "LIST", NULL, read_inputs},
    {"input", 0, COMMAND_RECORD, "LIST",
     .refusal = "it goes with --compare, or with report or export"},
    {"level", 0, COMMAND_RECORD | COMMAND_EXPORT, "LIST", NULL, LIST(read_level)},
    {"events", 0, COMMAND_RECORD | COMMAND_EXPORT, "LIST", NULL, LIST(read_event)},
    {"analysis", 0, REPORTERS, "LIST", NULL, LIST(read_analysis)},
    {"log-level", 0, ALL_COMMANDS, "LEVEL", NULL, read_log_level},
    {"collect-mode", 0, COMMAND_RECORD, "MODE", NULL, read_collect_mode},
    {"watch", 0, COMMAND_RECORD, "OPS",
     .refusal = "copying tensors means calling the runtime inside the job, and this tool runs no "
                "code there; use msLeaks for that"},
    {0},
};
