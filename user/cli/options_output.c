/* Which files are written. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"
#include "output/export.h"

#define DEFAULT_CALL_STACK_DEPTH 50
#define MAX_CALL_STACK_DEPTH 1000

static int read_output(struct options *options, const char *text)
{
    options->output = text;
    return *text ? 0 : fail("a folder");
}

static int read_format(struct options *options, const char *text)
{
    const struct export_format *format = export_format_by_name(text);

    options->formats_given = true;
    if (format)
        options->formats |= 1U << (format - export_formats);
    if (format || !strcmp(text, "none"))
        return 0;
    fail("none");
    for (format = export_formats; format->name; format++)
        fail("%s or %s", error_message(), format->name);
    return -1;
}

static int read_call_stack(struct options *options, const char *text)
{
    size_t length = strcspn(text, ":");
    bool is_c = length == 1 && *text == 'c';
    bool is_python = length == strlen("python") && !strncmp(text, "python", length);
    uint64_t depth = DEFAULT_CALL_STACK_DEPTH;

    if ((!is_c && !is_python) ||
        (text[length] && parse_integer(text + length + 1, MAX_CALL_STACK_DEPTH, &depth)))
        return fail("c[:N] or python[:N], with N up to %d", MAX_CALL_STACK_DEPTH);
    *(is_c ? &options->c_depth : &options->python_depth) = (uint32_t)depth;
    options->call_stack_given = true;
    return 0;
}

static int read_log_schedule(struct options *options, const char *text)
{
    options->logs = (struct log_schedule){.each_step = !strcmp(text, "step")};
    if (options->logs.each_step ||
        (!parse_duration(text, &options->logs.period_ns) && options->logs.period_ns))
        return 0;
    return fail("step, or a time above 0 such as 30s");
}

const struct option_row output_options[] = {
    {"output", 'o', WRITERS, "DIR", "where files go (default " DEFAULT_OUTPUT ")", read_output},
    {"format", 0, WRITERS, "LIST", "some of the formats below, or none", LIST(read_format)},
    {"stream", 0, COMMAND_RECORD, NULL, "write events to stdout as JSON Lines, as they happen",
     SWITCH(stream)},
    {"call-stack", 0, COMMAND_RECORD | COMMAND_EXPORT, "LIST",
     "c[:N], python[:N]: N frames (default 50) in the CSV's columns", LIST(read_call_stack)},
    {"leakdiag-every", 0, COMMAND_RECORD | COMMAND_EXPORT, "WHEN",
     "a leakdiag log after each step, or each 30s, and not only at the end", read_log_schedule},
    {0},
};
