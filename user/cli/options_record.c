/* What to trace, and how. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"
#include "probe/api_choice.h"
#include "probe/custom_probe.h"
#include "probe/pool_search.h"
#include "target/cgroup.h"

#include <ctype.h>

#define MAX_BUFFER_SIZE (UINT64_C(1) << 30)
#define MIN_BUFFER_SIZE (UINT64_C(64) << 10)
#define MIN_SAMPLE_BYTES 1024
#define MAX_SAMPLE_BYTES (UINT64_C(1) << MAX_STACK_ODDS)
#define MIN_SAMPLE_PERIOD_NS (50 * NS_PER_MS)

static int read_target(struct options *options, const char *text)
{
    uint64_t pid;

    return read_pid(text, &pid) ? -1 : array_push(&options->pids, (pid_t)pid);
}

/* Kubernetes shows an id after its engine's name, as in containerd://ID. */
static int read_container(struct options *options, const char *text)
{
    const char *scheme_end = strstr(text, "://"), *id = scheme_end ? scheme_end + 3 : text;

    if (!*id || id[strspn(id, "0123456789abcdef")] || strlen(id) > CONTAINER_ID_LENGTH)
        return fail("a container's id or the start of it, as docker ps shows it, not its name");
    options->record.container = id;
    return 0;
}

static int read_cgroup(struct options *options, const char *text)
{
    options->record.cgroup = text;
    return *text ? 0 : fail("a cgroup's folder, or its path in /proc/PID/cgroup");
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

static int read_backend(struct options *options, const char *text)
{
    return backend_parse(text, &options->record.backend);
}

static int read_probe(struct options *options, const char *text)
{
    (void)options;
    return custom_probe_add(text);
}

static int read_api(struct options *options, const char *text)
{
    (void)options;
    return api_choice_add(text);
}

/* Hexadecimal, with or without 0x, as nm prints it. */
static int read_pool_offset(struct options *options, const char *text)
{
    char *end;

    (void)options;
    pool_report_offset = strtoull(text, &end, 16);
    if (!isxdigit((unsigned char)*text) || *end || !pool_report_offset)
        return fail("the hexadecimal address that nm prints for reportMemoryDataToNpuProfiler");
    return 0;
}

static int read_min_size(struct options *options, const char *text)
{
    options->record.host_heap = true;
    return parse_bytes(text, &options->record.min_size) ? fail("a size, such as 4096 or 64K") : 0;
}

static int read_sample_stacks(struct options *options, const char *text)
{
    uint64_t *bytes = &options->record.sample_bytes;

    if (parse_bytes(text, bytes) || *bytes < MIN_SAMPLE_BYTES || *bytes > MAX_SAMPLE_BYTES)
        return fail("a size from 1K to 1G, such as 1M");
    return 0;
}

static int read_sample_period(struct options *options, const char *text)
{
    uint64_t *period = &options->record.sample_period_ns;

    if (parse_duration(text, period) || *period < MIN_SAMPLE_PERIOD_NS)
        return fail("a time of 50ms or more, such as 200ms or 10s");
    return 0;
}

const struct option_row record_options[] = {
    {"pid", 'p', TRACERS, "PID,...", "trace these processes and their descendants",
     LIST(read_target)},
    {"pid", 'p', COMMAND_DOCTOR, "PID,...", "examine the libraries of these processes",
     LIST(read_target)},
    {"all-npus", 0, TRACERS, NULL, "trace every process that maps the HAL, now or later",
     SWITCH(all_npus)},
    {"container", 0, TRACERS, "ID", "trace the container whose id starts like this",
     read_container},
    {"cgroup", 0, TRACERS, "PATH", "trace every process in this cgroup, now or later", read_cgroup},
    {"duration", 0, TRACERS, "TIME", "stop after this long (60, 90s, 2h)", read_duration},
    {"no-stacks", 0, TRACERS, NULL, "record no stacks, only the books", SWITCH(no_stacks)},
    {"no-shortcuts", 0, TRACERS, NULL, "copy and unwind every stack, even one seen before",
     SWITCH(record.no_shortcuts)},
    {"sample-stacks", 0, TRACERS, "SIZE",
     "take stacks of smaller blocks at random; sites are estimates", read_sample_stacks},
    {"python-trace", 0, COMMAND_RECORD, NULL,
     "also sample what each Python thread runs, every 5 ms", SWITCH(python_trace)},
    {"accesses", 0, COMMAND_RECORD, NULL, "infer which blocks each launch uses from its arguments",
     SWITCH(record.accesses)},
    {"api", 0, COMMAND_RECORD, "GLOB,...", "also time the runtime's calls, or those that match",
     LIST(read_api), .value_is_optional = true},
    {"probe", 0, TRACERS | COMMAND_DOCTOR, "SPEC",
     "an allocator of your own, as LIBRARY:ALLOC:FREE", read_probe},
    {"torch-npu-offset", 0, TRACERS | COMMAND_DOCTOR, "HEX",
     "where torch_npu's report function is, if it is not found", read_pool_offset},
    {"host-heap", 0, TRACERS, NULL, "also trace malloc, new and mmap, in any process",
     SWITCH(record.host_heap)},
    {"min-size", 0, TRACERS, "SIZE", "trace the host heap, but no block smaller than this",
     read_min_size},
    {"reachability", 0, COMMAND_RECORD, NULL, "trace the host heap, and pause to find lost blocks",
     SWITCH(record.reachability)},
    {"sample-every", 0, COMMAND_RECORD, "TIME", "how often to sample host memory (default 1s)",
     read_sample_period},
    {"buffer", 0, TRACERS, "SIZE", "size of the kernel's event ring (default 32M)", read_buffer},
    {"backend", 0, TRACERS | COMMAND_DOCTOR, "NAME", "auto, ring, or perf for Linux 4.19",
     read_backend},
    {"no-return-probes", 0, TRACERS, NULL, "see results only at return instructions",
     SWITCH(no_return_probes)},
    {"source", 0, COMMAND_RECORD, NULL, "store the source files of stacks, for hotspots",
     SWITCH(record.sources)},
    {"full-command", 0, TRACERS, NULL, "store whole command lines, which can hold secrets",
     SWITCH(full_command)},
    {0},
};
