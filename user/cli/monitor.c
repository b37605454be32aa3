#include "cli/monitor.h"

#include "base/error.h"
#include "cli/console.h"
#include "cli/courier.h"
#include "cli/metrics_file.h"
#include "output/live_outputs.h"

#define TOP_INTERVAL_NS (2 * NS_PER_SECOND)
#define METRICS_INTERVAL_NS (10 * NS_PER_SECOND)

struct monitor {
    struct live *live;
    uint64_t start, interval_start; /* on the monotonic clock */
    struct metrics_source source;
    struct metrics_file file; /* its name is NULL without --metrics */
    struct courier courier;
    struct sink notices;
    bool failure_was_told;
};

const struct live_view *monitor_look(struct monitor *monitor)
{
    return live_look(monitor->live, monotonic_ns() - monitor->start);
}

static char *compose(struct monitor *monitor, size_t *size)
{
    const struct live_view *view = monitor_look(monitor);
    char *text = NULL;
    FILE *out = view ? open_memstream(&text, size) : NULL;

    monitor->source.wall_ns = clock_ns(CLOCK_REALTIME);
    if (out)
        metrics_write(out, view, &monitor->source);
    if (out && !fclose(out))
        return text;
    free(text);
    fail_no_memory();
    return NULL;
}

static int write_now(struct monitor *monitor)
{
    size_t size;
    char *text = compose(monitor, &size);
    int result = text ? metrics_file_replace(&monitor->file, text, size) : -1;

    free(text);
    return result;
}

static int begin_metrics(struct monitor *monitor, const char *path)
{
    if (metrics_file_open(&monitor->file, path))
        return -1;
    monitor->source.tracer = monitor->file.name;
    monitor->courier = (struct courier){metrics_file_replace, &monitor->file};
    if (!write_now(monitor))
        return 0;
    metrics_file_close(&monitor->file);
    return -1;
}

struct monitor *monitor_open(const struct options *options, struct sink notices)
{
    const struct live_options *wanted = &options->live;
    uint64_t usual_ns = options->command == COMMAND_TOP ? TOP_INTERVAL_NS : METRICS_INTERVAL_NS;
    struct monitor *monitor = calloc(1, sizeof(*monitor));

    if (!monitor) {
        fail_no_memory();
        return NULL;
    }
    monitor->notices = notices;
    monitor->source = (struct metrics_source){.run_id = wanted->run_id,
                                              .interval_ns = wanted->interval_ns ?: usual_ns,
                                              .recording = true};
    monitor->live = live_new();
    if (monitor->live && !(wanted->metrics && begin_metrics(monitor, wanted->metrics)))
        return monitor;
    live_free(monitor->live);
    free(monitor);
    return NULL;
}

int monitor_push(struct monitor *monitor, const struct record *record)
{
    if (record->kind == RECORD_START)
        monitor->start = monitor->interval_start = monotonic_ns();
    return live_push(monitor->live, record);
}

/* A full disk is no reason to stop recording. The file's timestamp shows that it is stale. */
static int send_metrics(struct monitor *monitor)
{
    struct courier *courier = &monitor->courier;
    size_t size;

    if (!monitor->file.name || !courier_is_idle(courier))
        return 0;
    if (*courier->failure && !monitor->failure_was_told &&
        monitor->notices.push(monitor->notices.context,
                              &(struct record){RECORD_NOTICE, .notice = {courier->failure}}))
        return -1;
    monitor->failure_was_told = *courier->failure;
    char *text = compose(monitor, &size);
    return text ? courier_send(courier, text, size) : -1;
}

int monitor_poll(struct monitor *monitor)
{
    uint64_t now = monotonic_ns();

    if (now - monitor->interval_start < monitor->source.interval_ns)
        return 0;
    monitor->interval_start = now;
    return live_end_interval(monitor->live, now - monitor->start) || send_metrics(monitor) ? -1 : 1;
}

void monitor_close(struct monitor *monitor)
{
    if (!monitor)
        return;
    if (monitor->file.name) {
        courier_stop(&monitor->courier);
        monitor->source.recording = false;
        console_status(write_now(monitor));
        metrics_file_close(&monitor->file);
    }
    live_free(monitor->live);
    free(monitor);
}
