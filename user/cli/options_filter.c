/* The part of a capture that results are about. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"
#include "ledger/layer.h"
#include "ledger/step_rule.h"
#include "ledger/time_range.h"

#define LAYERS "hal, pta, pta_workspace, mindspore, atb, rt_pool, custom, torch_cpu, heap"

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
    else if (!strcasecmp(text, "npu"))
        memset(devices->numbered, 0xff, sizeof(devices->numbered));
    else if (!parse_integer(text + (strncasecmp(text, "npu:", 4) ? 0 : 4), MAX_DEVICES - 1, &id))
        devices->numbered[id / 64] |= UINT64_C(1) << (id % 64);
    else
        return fail("a device number, npu:N, npu or host");
    return 0;
}

static int read_layer(struct options *options, const char *text)
{
    enum layer layer;

    if (layer_by_name(text, &layer))
        return fail("one of " LAYERS);
    options->filter.layers |= 1U << layer;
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

static int read_from(struct options *options, const char *text)
{
    return instant_parse(&options->filter.from, text);
}

static int read_to(struct options *options, const char *text)
{
    return instant_parse(&options->filter.to, text);
}

const struct option_row filter_options[] = {
    {"pid", 'p', READERS, "PID,...", "only these processes", LIST(read_pid_filter)},
    {"rank", 0, READERS, "N,...", "only these ranks", LIST(read_rank)},
    {"device", 0, TRACERS | READERS, "LIST", "only these devices (driver ids, or host)",
     LIST(read_device)},
    {"layer", 0, READERS, "LIST", "only these layers: " LAYERS, LIST(read_layer)},
    {"steps", 0, COMMAND_RECORD | READERS, "LIST",
     "only the blocks allocated in these steps (7, 3-5, 10-)", LIST(read_steps)},
    {"from", 0, READERS, "T", "only the blocks allocated from then on (90s, mark:NAME[:N])",
     read_from},
    {"to", 0, READERS, "T", "only those allocated until then, as they stood then", read_to},
    {"step-on", 0, COMMAND_RECORD | READERS, "SPEC",
     "mstx:MESSAGE, symbol:LIB:NAME, python:FUNCTION or every:5s", read_step_on},
    {0},
};
