#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_RUN_ID 128

static int read_metrics(struct options *options, const char *text)
{
    options->live.metrics = text;
    return *text ? 0 : fail("a file, such as /var/lib/prometheus/node-exporter/msleaks.prom");
}

static int read_interval(struct options *options, const char *text)
{
    uint64_t *interval = &options->live.interval_ns;

    if (parse_duration(text, interval) || *interval < MIN_INTERVAL_NS)
        return fail("a time of 100ms or more, such as 500ms or 30s");
    return 0;
}

static int read_run_id(struct options *options, const char *text)
{
    options->live.run_id = text;
    if (!*text || strlen(text) > MAX_RUN_ID)
        return fail("a name of 1 to %d bytes, such as the scheduler's job id", MAX_RUN_ID);
    return 0;
}

const struct option_row live_options[] = {
    {"metrics", 0, TRACERS, "FILE", "keep Prometheus metrics in this file, for node_exporter",
     read_metrics},
    {"interval", 0, TRACERS, "TIME", "how often top draws (2s) or metrics are written (10s)",
     read_interval},
    {"run-id", 0, TRACERS, "NAME", "ties the tracers of one job together, on any hosts",
     read_run_id},
    {0},
};
