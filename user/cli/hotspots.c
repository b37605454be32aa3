#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/privileges.h"
#include "cli/results.h"
#include "output/view_hotspots.h"
#include "output/view_visualize.h"

#include <fcntl.h>
#include <unistd.h>

static int refuse_usage(const char *why)
{
    console_say("msleaks-bpf: %s (see --help)", why);
    return EXIT_USAGE;
}

static bool chooses_events(const struct options *options)
{
    const struct filter *filter = &options->filter;

    return filter->pids.count || filter->ranks.count || filter->devices.restricted ||
           filter->layers || filter_limits_time(filter) || options->step_on;
}

static int show_visualize_data(const struct options *options, const char *path, int fd)
{
    struct view_request request = results_request(stdout, NULL, options);
    struct visualize data;

    if (options->inputs.count > 1)
        return refuse_usage("a visualize_data.bin is read alone; give only that");
    if (chooses_events(options))
        return refuse_usage("a visualize_data.bin has no events to filter; use --file and --core");
    privileges_end_reading();
    bool failed = visualize_read(&data, path, fd) ||
                  visualize_view(&request, &data, &options->hotspots) || console_flush(stdout);
    visualize_free(&data);
    return console_status(failed ? -1 : 0);
}

static int show_summary(const struct summary *summary, const struct options *options)
{
    struct view_request request = results_request(stdout, summary, options);
    struct progress_bar bar;
    struct hotspots map;
    int status = hotspots_build(&map, summary, progress_bar_start(&bar, "Reading calls"));

    console_clear();
    status = status ?: hotspots_view(&request, &map, &options->hotspots);
    hotspots_free(&map);
    return status ?: console_flush(stdout);
}

static int show_capture(const struct options *options)
{
    struct inputs inputs;

    if (inputs_open(&inputs, options, options->inputs.items, options->inputs.count))
        return console_status(-1);
    privileges_end_reading();
    struct summary *summary = results_read(&inputs.capture, &inputs.options);
    int status = console_status(summary ? show_summary(summary, &inputs.options) : -1);
    summary_free(summary);
    inputs_close(&inputs);
    return status;
}

int run_hotspots(const struct options *options)
{
    array_for_each (path, &options->inputs) {
        int fd = open_regular_file(*path);
        int status = fd >= 0 && visualize_recognise(*path, fd)
                         ? show_visualize_data(options, *path, fd)
                         : -1;

        if (fd >= 0)
            close(fd);
        if (status >= 0)
            return status;
    }
    if (options->hotspots.core)
        return refuse_usage("only a visualize_data.bin has cores; for a capture, use --device");
    return show_capture(options);
}
