#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/privileges.h"
#include "cli/results.h"
#include "cli/stream.h"

#include <sys/stat.h>

static int export_summary(const struct summary *summary, const struct options *options)
{
    struct export_written written = {0};
    struct folder folder;

    if (options->formats & export_formats_with(FORMAT_OF_SAMPLES) &&
        !summary->start.python_sample_ns)
        return fail("%s has no Python samples for --format python-trace; record again with "
                    "--python-trace",
                    summary->path);
    results_warn_of_steps(summary);
    if (!strcmp(options->output, OUTPUT_TO_STDOUT))
        return stream_capture(summary);
    umask(OUTPUT_UMASK);
    if (folder_open(&folder, NULL, options->output))
        return -1;
    struct export_request request = {
        .summary = summary,
        .folder = &folder,
        .logs = options->logs,
        .rows_left_out = vendor_rows_left_out(&options->vendor),
        .stamp = free_stamp(&folder, summary->start.stamp, options->formats),
        .c_depth = options->call_stack_given ? options->c_depth : summary->start.c_depth,
        .python_depth =
            options->call_stack_given ? options->python_depth : summary->start.python_depth,
    };
    int status = results_export(request, options->formats, &written);
    array_for_each (path, &written.paths) {
        text_write_printable(stdout, folder.path);
        printf("/%s\n", path->text);
    }
    if (!summary_is_complete(summary))
        console_say("The capture is incomplete, and so are these files; `msleaks-bpf report` says "
                    "what is missing.");
    array_free(&written.paths);
    folder_close(&folder);
    return status ? -1 : console_flush(stdout);
}

int run_export(const struct options *options)
{
    struct inputs inputs;

    if (inputs_open(&inputs, options, options->inputs.items, options->inputs.count))
        return console_status(-1);
    privileges_end_reading();
    struct summary *summary = results_read(&inputs.capture, &inputs.options);
    int status = summary ? export_summary(summary, &inputs.options) : -1;
    summary_free(summary);
    inputs_close(&inputs);
    return console_status(status);
}
