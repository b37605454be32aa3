#include "cli/option_table.h"

#include "base/error.h"
#include "base/units.h"
#include "ledger/layer.h"
#include "ledger/step_rule.h"
#include "output/export.h"

#include <unistd.h>

#define MAX_BUFFER_SIZE (UINT64_C(1) << 30)
#define MIN_BUFFER_SIZE (UINT64_C(64) << 10)
#define DEFAULT_CALL_STACK_DEPTH 50
#define MAX_CALL_STACK_DEPTH 1000

static int read_pid(const char *text, uint64_t *pid)
{
    return parse_integer(text, INT32_MAX, pid) || !*pid ? fail("a process id") : 0;
}

static int read_target(struct options *options, const char *text)
{
    uint64_t pid;

    return read_pid(text, &pid) ? -1 : array_push(&options->pids, (pid_t)pid);
}

static int read_pid_filter(struct options *options, const char *text)
{
    uint64_t pid;

    return read_pid(text, &pid) ? -1 : array_push(&options->filter.pids, (uint32_t)pid);
}

static int read_rank(struct options *options, const char *text)
{
    uint64_t rank;

    if (parse_integer(text, INT32_MAX, &rank))
        return fail("a rank, counted from 0");
    return array_push(&options->filter.ranks, (uint32_t)rank);
}

static int read_device(struct options *options, const char *text)
{
    struct device_set *devices = &options->filter.devices;
    uint64_t id;

    devices->restricted = true;
    if (!strcasecmp(text, "host") || !strcasecmp(text, "cpu"))
        devices->host = true;
    else if (!parse_integer(text, MAX_DEVICES - 1, &id))
        devices->numbered[id / 64] |= UINT64_C(1) << (id % 64);
    else
        return fail("a device number, or host");
    return 0;
}

static int read_layer(struct options *options, const char *text)
{
    enum layer layer;

    if (layer_by_name(text, &layer))
        return fail("a layer, such as hal or torch_cpu");
    options->filter.layers |= 1U << layer;
    return 0;
}

static int read_duration(struct options *options, const char *text)
{
    if (parse_duration(text, &options->duration_ns) || !options->duration_ns)
        return fail("a time above 0, such as 60, 90s or 2h");
    return 0;
}

static int read_buffer(struct options *options, const char *text)
{
    uint64_t size;

    if (parse_bytes(text, &size) || size < MIN_BUFFER_SIZE || size > MAX_BUFFER_SIZE)
        return fail("a size from 64K to 1G");
    /* The kernel takes only powers of two. */
    for (options->buffer_size = MIN_BUFFER_SIZE; options->buffer_size < size;)
        options->buffer_size *= 2;
    return 0;
}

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

static int read_step_on(struct options *options, const char *text)
{
    struct step_rule rule;

    options->step_on = text;
    return step_rule_parse(&rule, text);
}

static int read_steps(struct options *options, const char *text)
{
    return step_choice_add(&options->filter.steps, text);
}

static int read_view(struct options *options, const char *text)
{
    if (!strcmp(text, "overview"))
        options->view = VIEW_OVERVIEW;
    else if (!strcmp(text, "steps"))
        options->view = VIEW_STEPS;
    else
        return fail("overview or steps");
    return 0;
}

static int read_top(struct options *options, const char *text)
{
    uint64_t count;

    if (parse_integer(text, UINT32_MAX, &count) || !count)
        return fail("a number above 0");
    options->top_sites = (unsigned)count;
    return 0;
}

#define SWITCH(member) .switch_offset = offsetof(struct options, member)
#define LIST(reader) reader, .is_list = true
#define READERS (COMMAND_REPORT | COMMAND_EXPORT)
#define WRITERS (COMMAND_RECORD | COMMAND_EXPORT)
#define REPORTERS (COMMAND_RECORD | COMMAND_REPORT)
#define ALL (~0U)

const struct option_row option_rows[] = {
    {"pid", 'p', COMMAND_RECORD, "PID,...", "trace these processes and their descendants",
     LIST(read_target)},
    {"all-npus", 0, COMMAND_RECORD, NULL, "trace every process that maps the HAL, now or later",
     SWITCH(all_npus)},
    {"duration", 0, COMMAND_RECORD, "TIME", "stop after this long (60, 90s, 2h)", read_duration},
    {"pid", 'p', READERS, "PID,...", "only these processes", LIST(read_pid_filter)},
    {"pid", 'p', COMMAND_DOCTOR, "PID,...", "examine the libraries of these processes",
     LIST(read_target)},
    {"rank", 0, READERS, "N,...", "only these ranks", LIST(read_rank)},
    {"device", 0, COMMAND_RECORD | READERS, "LIST", "only these devices (driver ids, or host)",
     LIST(read_device)},
    {"layer", 0, READERS, "LIST", "only these layers (hal, torch_cpu)", LIST(read_layer)},
    {"steps", 0, READERS, "LIST", "only the blocks allocated in these steps (7, 3-5, 10-)",
     LIST(read_steps)},
    {"output", 'o', WRITERS, "DIR", "where files go (default " DEFAULT_OUTPUT ")", read_output},
    {"format", 0, WRITERS, "LIST", "csv, trace, python-trace or none (recording writes all it can)",
     LIST(read_format)},
    {"call-stack", 0, WRITERS, "LIST",
     "c[:N], python[:N]: N frames (default 50) in the CSV's columns", LIST(read_call_stack)},
    {"no-stacks", 0, COMMAND_RECORD, NULL, "record no stacks, only the books", SWITCH(no_stacks)},
    {"python-trace", 0, COMMAND_RECORD, NULL,
     "also sample what each Python thread runs, every 5 ms", SWITCH(python_trace)},
    {"step-on", 0, COMMAND_RECORD | READERS, "SPEC",
     "mstx:MESSAGE, symbol:LIB:NAME, python:FUNCTION or every:5s", read_step_on},
    {"buffer", 0, COMMAND_RECORD, "SIZE", "size of the kernel's event ring (default 32M)",
     read_buffer},
    {"no-return-probes", 0, COMMAND_RECORD, NULL, "see results only at return instructions",
     SWITCH(no_return_probes)},
    {"full-command", 0, COMMAND_RECORD, NULL, "store whole command lines, which can hold secrets",
     SWITCH(full_command)},
    {"view", 0, COMMAND_REPORT, "NAME", "overview, or steps: each step's figures and changed sites",
     read_view},
    {"top", 0, REPORTERS, "N", "how many sites the report shows", read_top},
    {"full-stacks", 0, REPORTERS, NULL, "show every frame of those sites", SWITCH(full_stacks)},
    {"json", 0, ALL & ~COMMAND_EXPORT, NULL, "print JSON instead of text", SWITCH(json)},
    {"help", 'h', ALL, NULL, "show this help", SWITCH(help)},
    {"version", 'V', ALL, NULL, "show the version", SWITCH(version)},
    {0},
};

_Static_assert(COUNT_OF(option_rows) <= MAX_OPTION_ROWS, "raise MAX_OPTION_ROWS");
